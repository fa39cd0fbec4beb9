"""What a box means at sea: size on the ground, land and AIS."""
