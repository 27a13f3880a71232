AFTER_EPOCH = "self.scheduler.step()"
