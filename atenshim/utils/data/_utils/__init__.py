"""The parts of a DataLoader, at the paths from which programs import them."""
