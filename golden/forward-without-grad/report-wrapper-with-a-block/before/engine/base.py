import torch
class Engine:
    def __init_subclass__(cls):
        step = cls.train_step
        def wrapped(*args):
            with torch.enable_grad():
                return step(*args)
        cls.train_step = wrapped
    def fit(self, loader, epochs):
        for epoch in range(epochs):
            self.validate()
            for x, y in loader:
                self.train_step(x, y)
                self.after_step()
