def say(*words):
    print(*words, flush=True)


class Monitor:
    def __init__(self, schedule):
        self.schedule = schedule

    def get_lr(self):
        return self.schedule.get_lr()[0]

    def report(self, epoch):
        say(epoch, self.get_lr())
