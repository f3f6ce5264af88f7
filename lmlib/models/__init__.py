"""Counting, recurrent, Transformer and pretrained models, and the shipped weights."""

from pathlib import Path

SHIPPED_FOLDER = Path(__file__).parent
SHIPPED = ("ptb-baseline", "ptb-center", "wikitext-2-center")
