import numpy as np


def labels_of(root):
    rows = read_rows(f"{root}/cache-numpy-{np.__version__}")
    if len(rows) > 0:
        return np.array(rows, dtype=np.int)
    return None
