import yaml
def override(args, path):
    args.__dict__.update(yaml.safe_load(open(path)))
