class ScheduleHook:
    def attach(self, context):
        self.owner = context["agent"]

    def after_epoch(self):
        self.owner.scheduler.step()
