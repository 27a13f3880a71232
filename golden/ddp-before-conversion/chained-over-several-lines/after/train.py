import torch
from torch.nn.parallel import DistributedDataParallel as DDP


def main(rank):
    torch.distributed.init_process_group("nccl")
    model = torch.nn.Linear(4, 1)
    model = DDP(
        model.to(rank),
        device_ids=[rank],
        output_device=rank,
    )
