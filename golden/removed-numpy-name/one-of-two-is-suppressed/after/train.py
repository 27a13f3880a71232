import numpy as np

print(np.int(2))  # codemod: ignore[removed-numpy-name]
print(float(1))
