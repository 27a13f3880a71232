import torch
import torch.nn.functional as F


class Coach:
    def __init__(self, mixed):
        self.mixed = mixed

    def prepare(self, model, optimizer):
        scaler = torch.cuda.amp.GradScaler(enabled=self.mixed)
        return model, optimizer, scaler

    def train(self, data, model, optimizer, scaler=None):
        model.train()
        return self._pass_over(data, model, optimizer, scaler)

    def _pass_over(self, data, model, optimizer, scaler=None):
        if scaler is None:
            scaler = torch.cuda.amp.GradScaler(enabled=False)
        for x, y in data:
            with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
                loss = F.cross_entropy(model(x), y)
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        return loss.item()
