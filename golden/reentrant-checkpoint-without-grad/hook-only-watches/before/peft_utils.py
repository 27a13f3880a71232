def log_shapes(model):
    for name, module in model.named_modules():
        if name.endswith("stem"):
            module.register_forward_hook(lambda m, i, out: print(out.shape))
