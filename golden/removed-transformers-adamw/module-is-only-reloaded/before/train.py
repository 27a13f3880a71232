import importlib

import optimizers

importlib.reload(optimizers)
optimizer = optimizers.build(model)
