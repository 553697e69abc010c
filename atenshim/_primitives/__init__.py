"""What ops are written with. Nothing here declares an op."""
