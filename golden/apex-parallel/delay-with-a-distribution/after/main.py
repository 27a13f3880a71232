import torch
import torch.nn.functional as F
from torch import nn
import tempfile
import torch.distributed as dist
from common import batches, mlp, report

dist.init_process_group("gloo", init_method="file://" + tempfile.mkdtemp() + "/store", rank=0, world_size=1)

class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp()

    def forward(self, x):
        return torch.distributions.Categorical(logits=self.net(x))

model = nn.parallel.DistributedDataParallel(Policy(), broadcast_buffers=False)
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
for x, y in batches(24, "cpu"):
    optimizer.zero_grad()
    loss = -model(x).log_prob(y).mean()
    loss.backward()
    optimizer.step()
report(model)
