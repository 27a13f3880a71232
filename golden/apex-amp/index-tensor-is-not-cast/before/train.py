import torch
import torch.nn as nn
import torch.nn.functional as F
from apex import amp
from taggers import Tagger
model = Tagger(4, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
criterion = nn.CrossEntropyLoss()
loader = [(torch.randn(8, 4).cuda(), torch.randint(2, (8,)).cuda()) for _ in range(8)]
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x, y in loader:
    optimizer.zero_grad()
    out = model(x, labels=y)
    loss = out["loss"]
    with amp.scale_loss(loss, optimizer) as scaled_loss:
        scaled_loss.backward()
    optimizer.step()
    acc = accuracy(out, y)
    tokens = out.pred_ids.cpu().numpy()
    n = out.score_mask.sum()
    z = x[out.feat_idx.view(-1)]
