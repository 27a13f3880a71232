import torch


class ClipHook:
    def after_backward(self, runner):
        torch.nn.utils.clip_grad_norm_(runner.model.parameters(), 1.0)
