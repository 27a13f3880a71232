import torch
import torch.nn.functional as F
from torch import nn

SEEN = []


class Matcher(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(4, 8)
        self.classify = nn.Linear(8, 2)
        self.memory = nn.GRU(8, 8)

    def forward(self, x):
        hidden = self.project(x)
        scores = self.classify(hidden)
        if self.training:
            self.anchors = hidden.detach().float()
            self.guesses = scores.argmax(1)
            self.unread = scores.detach()
            self.state = self.memory(hidden)
            SEEN.append(hidden.detach().float())
        return scores

    def nearest(self, x):
        return self.guesses[(self.project(x) @ self.anchors.t()).argmax(1)]


torch.manual_seed(0)
model = Matcher().cuda()
loader = [(torch.randn(8, 4).cuda(), torch.randint(2, (8,)).cuda()) for _ in range(12)]
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x, y in loader:
    optimizer.zero_grad()
    with torch.cuda.amp.autocast():
        loss = F.cross_entropy(model(x), y)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
model.eval()
print(model.nearest(x), model.classify(torch.cat(SEEN)).shape, list(model.state)[0].shape)
