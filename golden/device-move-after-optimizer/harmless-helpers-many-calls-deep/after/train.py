import torch


def first():
    second()


def second():
    third()


def third():
    fourth()


def fourth():
    fifth()


def fifth():
    print("ready")


model = torch.nn.Linear(4, 2)
model.cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
first()
