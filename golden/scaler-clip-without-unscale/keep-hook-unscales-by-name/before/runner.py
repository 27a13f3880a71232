import torch


class Runner:
    def __init__(self, model, hooks):
        self.model, self.hooks = model, hooks
        self.optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        self.scaler = torch.amp.GradScaler("cuda")

    def call_hook(self, name):
        for hook in self.hooks:
            getattr(hook, name)(self)

    def fit(self, loader):
        for x in loader:
            self.scaler.scale(self.model(x).sum()).backward()
            self.call_hook("after_backward")
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            self.scaler.step(self.optimizer)
            self.scaler.update()


class UnscaleHook:
    def after_backward(self, runner):
        runner.scaler.unscale_(runner.optimizer)
