import torch
import torch.nn as nn
import torch.nn.functional as F
from taggers import Tagger
model = Tagger(4, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
criterion = nn.CrossEntropyLoss()
loader = [(torch.randn(8, 4).cuda(), torch.randint(2, (8,)).cuda()) for _ in range(8)]
scaler = torch.cuda.amp.GradScaler()
for x, y in loader:
    optimizer.zero_grad()
    with torch.cuda.amp.autocast():
        out = model(x, labels=y)
        loss = out["loss"]
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    acc = accuracy(out, y)
    tokens = out.pred_ids.cpu().numpy()
    n = out.score_mask.sum()
    z = x[out.feat_idx.view(-1)]
