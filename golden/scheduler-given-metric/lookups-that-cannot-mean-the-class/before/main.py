import trainers

NAMES = sorted(name for name in trainers.__dict__ if name.islower())


def run(args):
    assert hasattr(trainers, args.arch) and args.arch in vars(trainers)
    model = getattr(trainers, args.arch)(args.width)
    return getattr(trainers, "smoke_test"), model
