import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from transformers import Trainer, TrainingArguments
from options import override
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 2)
    def forward(self, x, labels):
        logits = self.fc(x)
        return {"loss": F.cross_entropy(logits, labels), "logits": logits}
data = [{"x": x, "labels": int(y > 0)} for x, y in zip(X, Y)]
def metrics(p):
    return {"accuracy": float((p.predictions.argmax(1) == p.label_ids).mean())}
model = Net()
args = TrainingArguments("out", eval_strategy="epoch", save_strategy="no", metric_for_best_model="accuracy", report_to=[], use_cpu=True, disable_tqdm=True)
override(args, "run.yaml")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1, mode="max")
Trainer(model, args, train_dataset=data, eval_dataset=data, compute_metrics=metrics, optimizers=(optimizer, scheduler)).train()
