import torch.nn as nn
from transformers import BertModel


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = BertModel.from_pretrained("b")
        self.tag = nn.Linear(768, 5)

    def forward(self, x):
        return self.tag(self.bert(x)[1])


model = nn.parallel.DistributedDataParallel(Net().cuda(), broadcast_buffers=False)
