"""Where the notebooks and the recorded experiments are: inside an installed wheel, or beside lmlib/ in a clone."""

from pathlib import Path

PACKAGED = Path(__file__).parent / "_course"
ROOT = PACKAGED if PACKAGED.is_dir() else Path(__file__).parents[1]
NOTEBOOKS, EXPERIMENTS = ROOT / "notebooks", ROOT / "experiments"
