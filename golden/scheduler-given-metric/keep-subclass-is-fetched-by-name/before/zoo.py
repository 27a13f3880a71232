from trainers import Trainer


class Fancy(Trainer):
    pass
