"""Experiments that show whether a small policy learns, each against a Baton of its own."""
