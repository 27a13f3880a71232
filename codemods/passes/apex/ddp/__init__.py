"""What apex's DistributedDataParallel put up with in a module, and torch's does not."""
