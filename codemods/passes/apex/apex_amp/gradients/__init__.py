"""What happens to the gradients between each backward pass and its step, where they stay scaled."""
