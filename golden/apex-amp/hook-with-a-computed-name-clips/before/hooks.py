import torch


class Clip:
    def on_backward_end(self, runner):
        torch.nn.utils.clip_grad_norm_(runner.model.parameters(), 1.0)
