"""The trained weights that ship."""
