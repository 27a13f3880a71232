import torch
class Engine:
    def __init_subclass__(cls):
        cls.train_step = torch.enable_grad()(cls.train_step)
    def fit(self, loader, epochs):
        for epoch in range(epochs):
            self.validate()
            for x, y in loader:
                self.train_step(x, y)
                self.after_step()
