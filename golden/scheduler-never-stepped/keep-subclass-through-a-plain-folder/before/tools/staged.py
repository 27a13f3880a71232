import sys

sys.path.insert(0, "lib")
from core.agent import Agent


class Staged(Agent):
    def run(self, loader):
        for _ in range(10):
            self.fit(loader, 1)
            self.scheduler.step()
