import functools
from torch.optim.lr_scheduler import LRScheduler
_init = LRScheduler.__init__
@functools.wraps(_init)
def _attach(self, optimizer, *args, **kwargs):
    _init(self, optimizer, *args, **kwargs)
    optimizer.register_step_post_hook(lambda *_: self.step())
LRScheduler.__init__ = _attach
