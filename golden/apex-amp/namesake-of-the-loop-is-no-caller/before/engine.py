from apex import amp


def run_epoch(model, optimizer, loader):
    for x in loader:
        optimizer.zero_grad()
        loss = model(x).sum()
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
