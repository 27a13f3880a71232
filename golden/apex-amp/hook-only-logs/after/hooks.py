class LogHook:
    def after_backward(self, runner):
        print("done")
