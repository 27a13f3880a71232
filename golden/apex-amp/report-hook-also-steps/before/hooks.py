class Flush:
    def attach(self, runner):
        self.runner = runner

    def after_epoch(self, _):
        self.runner.optimizer.step()
