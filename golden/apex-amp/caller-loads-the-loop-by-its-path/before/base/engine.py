from apex import amp


def run_epoch(model, optimizer, loader):
    for x in loader:
        optimizer.zero_grad()
        with amp.scale_loss(model(x).sum(), optimizer) as scaled:
            scaled.backward()
        optimizer.step()
