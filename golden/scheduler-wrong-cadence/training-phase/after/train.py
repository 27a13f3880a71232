import torch
import torch.nn as nn
from torch import optim
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader, TensorDataset

train_loader = DataLoader(TensorDataset(torch.randn(64, 4), torch.randint(2, (64,))), 8)
val_loader = DataLoader(TensorDataset(torch.randn(32, 4), torch.randint(2, (32,))), 8)
model = nn.Linear(4, 2)
criterion = nn.CrossEntropyLoss()
dataloaders = {"train": train_loader, "val": val_loader}


def train_model(model, criterion, optimizer, scheduler, num_epochs=5):
    for epoch in range(num_epochs):
        for phase in ["train", "val"]:
            for inputs, labels in dataloaders[phase]:
                optimizer.zero_grad()
                with torch.set_grad_enabled(phase == "train"):
                    loss = criterion(model(inputs), labels)
                    if phase == "train":
                        loss.backward()
                        optimizer.step()
                        if scheduler.last_epoch < scheduler.total_steps:
                            scheduler.step()


optimizer = optim.SGD(model.parameters(), lr=0.1)
scheduler = lr_scheduler.OneCycleLR(optimizer, 0.1, epochs=5, steps_per_epoch=len(dataloaders["train"]))
train_model(model, criterion, optimizer, scheduler)
