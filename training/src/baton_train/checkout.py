"""The checkout of Baton that this package is part of."""

from pathlib import Path

ROOT = Path(__file__).parents[3]
CLI = ["node", str(ROOT / "scripts/baton.js")]
