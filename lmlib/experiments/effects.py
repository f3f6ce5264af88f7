"""What a change did to a model, from runs that are paired by seed, and how sure that is."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from .records import Record
from .studies import SEARCH_SEED, Study, group_studies, perplexity_of

Arm = Mapping[int, Record]  # one setting's runs, by seed
ENOUGH_SEEDS = 3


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

        if (n := len(self.by_seed)) < 2:
            return None
        half = float(stats.t.ppf(0.975, n - 1)) * statistics.stdev(self.by_seed.values()) / math.sqrt(n)
        return self.mean - half, self.mean + half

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
    """The seed that chose the settings may favour them, so it is left out if there are enough others."""
    seeds = before.keys() & after.keys()
    if len(seeds - {SEARCH_SEED}) >= ENOUGH_SEEDS:
        seeds -= {SEARCH_SEED}
    pairs = {seed: (measure(before[seed]), measure(after[seed])) for seed in sorted(seeds)}
    return Effect({seed: (new - old) * (100 / old if percent else 1) for seed, (old, new) in pairs.items()})


def dropout_search(study: Study, records: Sequence[Record]) -> dict[float, Record]:
    """The first seed's runs with no penalty that differ from this study's baseline in dropout at most."""
    dropouts = sorted({record["settings"]["dropout"] for record in records})
    by_name = {record["name"]: record for record in records}
    names = {dropout: replace(study.settings, dropout=dropout).run_name() for dropout in dropouts}
    return {dropout: by_name[name] for dropout, name in names.items() if name in by_name}


def has_tuned_dropout(study: Study, records: Sequence[Record]) -> bool:
    search = dropout_search(study, records)
    best = min(search, key=lambda dropout: perplexity_of(search[dropout], "valid"))
    return len(search) >= 3 and best == study.settings.dropout


def studies_by_kind(records: Sequence[Record]) -> dict[str, list[Study]]:
    """Studies of one recipe and one kind of baseline can be read together, and others cannot."""
    kinds: dict[str, list[Study]] = {}
    order = attrgetter("settings.architecture", "settings.corpus", "settings.train_fraction")
    for study in sorted(group_studies(records), key=order):
        recipe = "The quick recipe" if study.settings.preset == "quick" else "The post's recipe"
        baseline = "dropout tuned" if has_tuned_dropout(study, records) else "dropout not tuned"
        kinds.setdefault(f"{recipe}, {baseline}", []).append(study)
    return dict(sorted(kinds.items()))


def all_comparisons(records: Sequence[Record]) -> dict[str, dict[str, tuple[Arm, Arm]]]:
    """For each kind of study: the baseline's arm beside each penalty's, at its best weight."""
    return {
        kind: {
            f"{study.title}: {penalty}": (study.arm("none"), study.arm(penalty))
            for study in studies
            for penalty in ("center", "shrinkage", "angle")
            if study.best_weight(penalty)
        }
        for kind, studies in studies_by_kind(records).items()
    }


def all_effects(records: Sequence[Record]) -> dict[str, dict[str, Effect]]:
    """What each of those penalties did to test perplexity, in percent."""
    return {
        kind: {label: effect(*arms, percent=True) for label, arms in comparisons.items()}
        for kind, comparisons in all_comparisons(records).items()
    }
