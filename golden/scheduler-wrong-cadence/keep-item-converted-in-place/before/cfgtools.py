def to_epochs(cfg, per_epoch):
    for key in cfg:
        if key.endswith("_steps"):
            cfg[key] //= per_epoch
