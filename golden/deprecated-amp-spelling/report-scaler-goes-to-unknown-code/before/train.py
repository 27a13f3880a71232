import torch
from ignite.engine import create_supervised_trainer

trainer = create_supervised_trainer(model, optimizer, loss, scaler=torch.cuda.amp.GradScaler())
