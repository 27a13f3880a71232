import torch


class Clip:
    def __call__(self, model):
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
