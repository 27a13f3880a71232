import torch
from apex import amp
from torch import nn

encoder = nn.Linear(4, 8).cuda()
decoder = nn.Linear(8, 4).cuda()
first = torch.optim.Adam(encoder.parameters())
second = torch.optim.Adam(decoder.parameters())
[encoder, decoder], [first, second] = amp.initialize([encoder, decoder], [first, second], opt_level="O1")
for step in range(10):
    encoder.requires_grad_(step >= 5)
    first.zero_grad()
    second.zero_grad()
    loss = decoder(encoder(torch.randn(8, 4).cuda())).pow(2).mean()
    with amp.scale_loss(loss, [first, second]) as scaled:
        scaled.backward()
    first.step()
    second.step()
