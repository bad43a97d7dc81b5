"""Trains Baton's policies. Baton owns prompts, tools and rewards, and this package owns tokens."""
