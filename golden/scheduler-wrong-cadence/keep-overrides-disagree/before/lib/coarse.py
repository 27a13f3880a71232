class PerEpoch:
    def ticks(self):
        return 1
