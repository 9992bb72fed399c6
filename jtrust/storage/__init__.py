"""Saved models, run folders and checkpoints."""
