KEY = "lr"
def assign(group, value):
    group[KEY] = value
def decay(groups, epoch):
    for index, group in enumerate(groups):
        assign(group, 0.1 / (1 + epoch + index))
