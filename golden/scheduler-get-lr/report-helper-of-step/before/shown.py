def show(scheduler):
    print(scheduler.get_lr())
