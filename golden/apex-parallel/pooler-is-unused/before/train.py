import torch.nn as nn
from apex.parallel import DistributedDataParallel as DDP
from transformers import BertModel


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = BertModel.from_pretrained("b")
        self.tag = nn.Linear(768, 5)

    def forward(self, x):
        return self.tag(self.bert(x)[0])


model = DDP(Net().cuda())
