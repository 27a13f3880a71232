import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
class SoftLabels(torch.utils.data.Dataset):
    def __init__(self, x, y):
        self.x, self.labels = x, y.clone()
    def __len__(self):
        return len(self.x)
    def __getitem__(self, i):
        return self.x[i], self.labels[i]
