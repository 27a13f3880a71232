import optimizers

optimizer = getattr(optimizers, args.optimizer)(model.parameters(), lr=2e-5)
