class Updater:
    def __init__(self, optimizer):
        self.apply, self.clear = optimizer.step, optimizer.zero_grad
    def __call__(self, loss):
        self.clear()
        loss.backward()
        self.apply()
