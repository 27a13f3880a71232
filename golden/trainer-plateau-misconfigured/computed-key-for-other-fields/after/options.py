import yaml
def override(args, path):
    for key, value in yaml.safe_load(open(path)).items():
        setattr(args, f"hub_{key}", value)
