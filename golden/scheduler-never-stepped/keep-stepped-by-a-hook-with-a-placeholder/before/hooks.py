class Schedule:
    agent = None

    def after_epoch(self):
        self.agent.scheduler.step()
