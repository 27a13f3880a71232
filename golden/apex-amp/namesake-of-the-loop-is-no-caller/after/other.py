def run_epoch(data):
    return sum(data)
