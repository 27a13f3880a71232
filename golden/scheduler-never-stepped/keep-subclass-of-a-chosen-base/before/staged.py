import importlib

Base = importlib.import_module("agent").Agent


class Staged(Base):
    def run(self, loader):
        for _ in range(10):
            self.fit(loader, 1)
            self.scheduler.step()
