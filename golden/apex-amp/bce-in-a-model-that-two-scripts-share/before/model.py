import torch
import torch.nn.functional as F


class Ranker(torch.nn.Linear):
    def forward(self, x, y):
        scores = super().forward(x).sigmoid()
        return F.binary_cross_entropy(scores, y)
