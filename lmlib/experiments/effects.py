"""What a change did to a model, from runs that are paired by seed, and how sure that is."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter

from .records import Record, perplexity_of
from .studies import Arm, Study, counted_seeds


@dataclass(frozen=True)
class Effect:
    """One difference for each seed. Below zero is better."""

    by_seed: dict[int, float]

    @property
    def mean(self) -> float:
        return statistics.mean(self.by_seed.values())

    @property
    def interval(self) -> tuple[float, float] | None:
        """mean ± t · s / √n, which holds the true mean 95% of the time. One seed gives none."""
        from scipy import stats

        differences = list(self.by_seed.values())
        if len(differences) < 2:
            return None
        standard_error = stats.sem(differences)
        if standard_error == 0:  # The seeds agree exactly.
            return self.mean, self.mean
        low, high = stats.t.interval(0.95, len(differences) - 1, self.mean, standard_error)
        return float(low), float(high)

    @property
    def verdict(self) -> str:
        low, high = self.interval or (0, 0)
        return "helps" if high < 0 else "does harm" if low > 0 else "cannot tell"

    def __str__(self) -> str:
        return f"{self.mean:+.1f}" + (" ({:+.1f} to {:+.1f})".format(*self.interval) if self.interval else "")


def on_test(record: Record) -> float:
    return perplexity_of(record, "test")


def diagnostic(name: str) -> Callable[[Record], float]:
    """A measure that reads one of a record's diagnostics, such as "tempered_test"."""
    return lambda record: record["diagnostics"][name]


def effect(before: Arm, after: Arm, measure: Callable[[Record], float] = on_test, percent: bool = False) -> Effect:
    seeds = counted_seeds(before.keys() & after.keys())
    pairs = {seed: (measure(before[seed]), measure(after[seed])) for seed in seeds}
    return Effect({seed: (new - old) * (100 / old if percent else 1) for seed, (old, new) in pairs.items()})


def in_order(studies: Iterable[Study]) -> list[Study]:
    settings = (f"baseline.{name}" for name in ("architecture", "corpus", "train_fraction", "width"))
    return sorted(studies, key=attrgetter("kind", *settings))
