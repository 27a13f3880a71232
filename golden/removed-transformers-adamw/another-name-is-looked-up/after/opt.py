from torch.optim import AdamW


def make(model):
    return AdamW(model.parameters(), lr=1e-5, eps=1e-6, weight_decay=0.0)


def cosine(x):
    return x
