from agent import BaseAgent


class Staged(BaseAgent):
    def run(self, loader):
        for _ in range(10):
            self.fit(loader, 1)
            self.scheduler.step()
