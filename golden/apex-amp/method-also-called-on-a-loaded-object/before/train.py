import pickle

import torch
from apex import amp


class Learner:
    def epoch(self, model, optimizer, loader):
        for x, y in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(model(x), y)
            with amp.scale_loss(loss, optimizer) as scaled_loss:
                scaled_loss.backward()
            optimizer.step()


def main(loader, saved):
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    Learner().epoch(model, optimizer, loader)
    pickle.load(saved).epoch(model, optimizer, loader)
