"""Checks that a recipe fits a machine, with no model weights, no data and no Baton."""
