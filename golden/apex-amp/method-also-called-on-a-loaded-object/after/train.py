import pickle

import torch


class Learner:
    def epoch(self, model, optimizer, loader, scaler=None):
        if scaler is None:
            scaler = torch.cuda.amp.GradScaler(enabled=False)
        for x, y in loader:
            optimizer.zero_grad()
            with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
                loss = torch.nn.functional.mse_loss(model(x), y)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()


def main(loader, saved):
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    Learner().epoch(model, optimizer, loader, scaler)
    pickle.load(saved).epoch(model, optimizer, loader)
