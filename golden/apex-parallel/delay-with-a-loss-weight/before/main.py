import torch
import torch.nn.functional as F
from torch import nn
import tempfile
import torch.distributed as dist
from apex.parallel import DistributedDataParallel as DDP
from common import batches, mlp, report

dist.init_process_group("gloo", init_method="file://" + tempfile.mkdtemp() + "/store", rank=0, world_size=1)

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp()
        self.log_var = nn.Parameter(torch.zeros(1))

    def forward(self, x):
        return self.net(x)

def weighted(loss, net):
    return (loss * torch.exp(-net.log_var) + net.log_var).sum()

model = DDP(Net(), delay_allreduce=True)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in batches(24, "cpu"):
    optimizer.zero_grad()
    loss = weighted(F.cross_entropy(model(x), y), model.module)
    loss.backward()
    optimizer.step()
report(model)
