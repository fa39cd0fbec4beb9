"""From boxes to answers: size on the ground, land and AIS."""
