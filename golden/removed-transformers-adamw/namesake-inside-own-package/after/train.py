from torch.optim import AdamW

optimizer = AdamW(model.parameters(), lr=2e-5, eps=1e-6, weight_decay=0.0)
