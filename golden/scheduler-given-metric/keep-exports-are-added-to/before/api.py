import trainer
from trainer import Trainer

Other = 1
__all__ = ["Other"]
__all__.append(Trainer.__name__)
