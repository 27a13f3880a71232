from agent import Agent


def staged(base):
    class Staged(base):
        def run(self, loader):
            for _ in range(10):
                self.fit(loader, 1)
                self.scheduler.step()

    return Staged


StagedAgent = staged(Agent)
