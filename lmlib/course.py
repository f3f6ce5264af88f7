"""Where the course is: its public address, and its notebooks, docs and records in an installed wheel or a clone."""

from pathlib import Path

# For the owner to fill in, as https://github.com/OWNER/NAME, and then to run `make set-up-cells`.
REPOSITORY = ""

PACKAGED = Path(__file__).parent / "_course"
ROOT = PACKAGED if PACKAGED.is_dir() else Path(__file__).parents[1]
NOTEBOOKS, DOCS, EXPERIMENTS = ROOT / "notebooks", ROOT / "docs", ROOT / "experiments"
