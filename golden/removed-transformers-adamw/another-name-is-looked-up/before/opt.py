from transformers import AdamW


def make(model):
    return AdamW(model.parameters(), lr=1e-5)


def cosine(x):
    return x
