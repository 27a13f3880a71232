def weigh(x):
    keep = x > 0
    weights = 1 - keep.long()
    weights[0] = 2
    hidden = ~keep
    hidden[0] = 0
    return weights.float(), hidden.float()
