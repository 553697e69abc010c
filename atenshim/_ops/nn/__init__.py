"""The ATen ops behind torch.nn."""
