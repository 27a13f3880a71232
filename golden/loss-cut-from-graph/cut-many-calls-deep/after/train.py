import torch

model = torch.nn.Linear(4, 2)


def fifth(x):
    return x


def fourth(x):
    return fifth(x)


def third(x):
    return fourth(x)


def second(x):
    return third(x)


def first(x):
    return second(x)


first(model(batch)).sum().backward()
