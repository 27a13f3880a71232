from toolkit import Optimizer

optimizer = Optimizer(model.parameters(), lr=2e-5)
