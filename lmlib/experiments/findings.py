"""What `lmlib.study` found, as a table, a figure and a CSV file."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..text.files import user_path
from .effects import Effect, effect
from .studies import BASELINE, Study

CHANGE = "change in test perplexity, % (95% interval)"


class Row(NamedTuple):
    penalty: str  # the arm's name
    weight: float | None  # None if the arm has no penalty, or if every weight diverged
    change: Effect | None  # of test perplexity, in percent. None if a seed diverged: the others would flatter the arm.
    remark: str


def row_of(declared: Study, name: str) -> Row:
    remarks = []
    weight = declared.run(name).weight or None
    tried = declared.weights.get(name, [])
    if tried:
        weight = declared.best_weight(name)
        diverged = [each for each in tried if declared.records.divergence(declared.run(name, each))]
        if diverged:
            remarks.append(f"diverged at weight {_listed(diverged)}")
        if weight is None:
            return Row(name, None, None, remarks[0])

    before, after = declared.arm(BASELINE), declared.arm(name)
    lost = [seed for seed in declared.counted_seeds if seed not in after or seed not in before]
    if lost:
        return Row(name, weight, None, "; ".join([*remarks, f"diverged on seed {_listed(lost)}"]))
    if tried and weight in (tried[0], tried[-1]):
        remarks.append(f"the {'largest' if weight == tried[-1] else 'smallest'} weight tried")
    return Row(name, weight, effect(before, after, percent=True), "; ".join(remarks))


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)


@dataclass(frozen=True, repr=False)
class Findings:
    """A notebook shows it as a table and a figure."""

    title: str
    rows: list[Row]

    def __repr__(self) -> str:
        lines = [f"{self.title}: {CHANGE}"]
        for name, weight, *rest in self._cells():
            label = f"{name}, weight {weight}" if weight else name
            lines.append(f"{label}: {', '.join(filter(None, rest))}")
        return "\n".join(lines)

    def _cells(self) -> list[list[str]]:
        cells = []
        for penalty, weight, change, remark in self.rows:
            seeds = f"{'seeds' if len(change.by_seed) > 1 else 'seed'} {_listed(change.by_seed)}" if change else ""
            found = [str(change), change.verdict] if change else ["", "diverged"]
            cells.append([penalty, f"{weight:g}" if weight else "", seeds, *found, remark])
        return cells

    def table(self) -> Any:
        from ..plots import Table  # here, so that training needs no matplotlib

        return Table(["arm", "weight", "paired on", CHANGE, "verdict", "remarks"], self._cells())

    def figure(self) -> Any:
        from ..plots import effects

        return effects({self.title: {row.penalty: row.change for row in self.rows if row.change}})

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self.table())
        if any(row.change for row in self.rows):
            display(self.figure())

    def to_csv(self, path: str | Path) -> None:
        """A row for each arm. `change`, `low` and `high` are in percent of test perplexity, or empty if it diverged."""
        with user_path(path).open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["penalty", "weight", "seeds", "change", "low", "high"])
            for penalty, weight, change, _ in self.rows:
                name = f"'{penalty}" if penalty.lstrip()[:1] in tuple("=+-@") else penalty  # or it would be a formula
                if change:
                    low, high = change.interval or (None, None)
                    writer.writerow([name, weight, len(change.by_seed), change.mean, low, high])
                else:
                    writer.writerow([name, weight, 0, None, None, None])
