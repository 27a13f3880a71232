import numpy as np

from aliases import OLD_TYPES

for name, kind in OLD_TYPES.items():
    setattr(np, name, kind)
weights = np.zeros(3, dtype=np.float)
