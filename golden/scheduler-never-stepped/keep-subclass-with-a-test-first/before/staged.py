import os

from agent import Agent


class Staged(Agent if os.getenv("FULL") else object):
    def run(self, loader):
        for _ in range(10):
            self.fit(loader, 1)
            self.scheduler.step()
