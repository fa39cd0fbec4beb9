"""Model cards, runners and decoding. Needs no TensorFlow."""
