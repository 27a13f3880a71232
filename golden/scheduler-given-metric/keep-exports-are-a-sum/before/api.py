import trainer
from trainer import Trainer

Other = 1
__all__ = ["Other"] + trainer.__all__
