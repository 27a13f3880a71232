import importlib

Base = importlib.import_module("runner").Runner


class Distiller(Base):
    def compute_gradients(self, x, y):
        self.model(x).sum().backward()
