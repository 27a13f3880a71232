import torch
class Engine:
    def slope(self):
        with torch.enable_grad():
            x = torch.ones(1, requires_grad=True)
            return torch.autograd.grad(x * x, x)
    def fit(self, loader, epochs):
        for epoch in range(epochs):
            self.validate()
            for x, y in loader:
                self.train_step(x, y)
