from common import schedule, train


def advance():
    schedule.step()


train([], advance)
