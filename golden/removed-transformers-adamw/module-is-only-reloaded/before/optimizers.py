from transformers import AdamW


def build(model):
    return AdamW(model.parameters(), lr=2e-5)
