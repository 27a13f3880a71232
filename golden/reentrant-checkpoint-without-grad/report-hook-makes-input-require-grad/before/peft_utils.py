def enable_input_grads(model):
    for name, module in model.named_modules():
        if name.endswith("stem"):
            module.register_forward_hook(lambda m, i, out: out.requires_grad_(True))
