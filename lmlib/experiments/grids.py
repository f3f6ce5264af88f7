"""A grid: a TOML file of settings, in which every list is tried in all its values."""

import tomllib
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ..data.corpus import locate
from ..data.files import read_text, user_path
from ..models import SHIPPED
from ..training.planning import plan
from ..training.settings import Settings

MAX_RUNS = 10_000


def read_grid(path: str | Path) -> list[Settings]:
    """Each run of the grid, once. An `[[arm]]` table adds its settings to the top level's, or replaces them."""
    path = user_path(path)
    text = read_text(path, "utf-8-sig")
    try:
        shared = tomllib.loads(text)
        arms = shared.pop("arm", [{}])
        if not arms or not isinstance(arms, list) or not all(isinstance(arm, dict) for arm in arms):
            raise ValueError("start each arm with [[arm]], in double brackets")
        runs = [_settings(point, path.parent) for arm in arms for point in _expand(shared | arm)]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return list(dict.fromkeys(runs))


def _expand(table: dict[str, Any]) -> list[dict[str, Any]]:
    axes = {name: value if isinstance(value, list) else [value] for name, value in table.items()}
    if empty := [name for name, values in axes.items() if not values]:
        raise ValueError(f"{empty[0]} is an empty list")
    if prod(map(len, axes.values())) > MAX_RUNS:
        raise ValueError(f"the grid has more than {MAX_RUNS:,} runs")
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    # Beside real penalties, "none" is their one baseline. Alone with a weight, it is a mistake for Settings to report.
    has_penalty = any(penalty != "none" for penalty in axes.get("penalty", []))
    return [point | {"weight": 0} if has_penalty and point["penalty"] == "none" else point for point in points]


def _settings(point: dict[str, Any], folder: Path) -> Settings:
    """A path in a grid is relative to the grid's folder."""
    corpus, source = point.get("corpus"), point.get("start_from")
    if isinstance(corpus, str):
        point["corpus"] = locate(corpus, folder)
    if isinstance(source, str) and source not in SHIPPED:
        point["start_from"] = str((folder / user_path(source)).resolve())
    return plan(point)
