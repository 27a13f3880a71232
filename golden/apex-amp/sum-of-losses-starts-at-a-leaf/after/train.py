import torch

model = torch.nn.Linear(4, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for views in torch.ones(8, 2, 4).cuda():
    loss = torch.zeros((), device="cuda", requires_grad=True)
    with torch.cuda.amp.autocast():
        for view in views:
            loss = loss + model(view).mean()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
