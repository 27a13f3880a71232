import torch
from apex import amp

model = torch.nn.Linear(4, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")


class Limited:
    def __enter__(self):
        return self

    def __exit__(self, *error):
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)


for step, x in enumerate(torch.ones(8, 4).cuda()):
    loss = model(x).mean()
    with Limited():
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
    optimizer.step()
    optimizer.zero_grad()
