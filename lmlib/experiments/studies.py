"""A study: a baseline, the arms that are compared with it, and the seeds on which they are measured."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from ..runs.settings import Settings, unused_by
from .records import Record, Records, perplexity_of

Arm = Mapping[int, Record]  # one setting's runs, by seed
BASELINE = "none"  # its name among the arms, which in a grid are named after their penalties
SEARCH_SEED = 1
ENOUGH_SEEDS = 3  # With this many fresh seeds, the seed that chose the settings is not counted.
CORPUS_NAMES = {"ptb": "PTB", "wikitext-2": "WikiText-2"}


def counted_seeds(seeds: Iterable[int]) -> list[int]:
    """The seed that chose the settings may favour them, so it is left out if there are enough others."""
    ordered = sorted(set(seeds))
    fresh = [seed for seed in ordered if seed != SEARCH_SEED]
    return fresh if len(fresh) >= ENOUGH_SEEDS else ordered


def fresh_seeds(count: int) -> range:
    """The seeds to run after the search, so that `counted_seeds` will be left with `count` of them."""
    first = SEARCH_SEED + 1
    return range(first, first + (count if count >= ENOUGH_SEEDS else count - 1))


@dataclass(frozen=True)
class Study:
    """Every choice is made on the validation text of the first seed. What has been found so far is in `records`."""

    name: str
    baseline: Settings
    records: Records
    weights: Mapping[str, Sequence[float]]  # to try, for each arm that has a weight to choose
    seeds: Sequence[int] = ()  # the fresh ones
    tuned: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # values that the baseline's own must beat
    precision_of_seed: Mapping[str, str] = field(default_factory=dict)  # all runs of a seed share one
    arms: Mapping[str, Settings] = field(default_factory=dict)  # Any other arm is the baseline with that penalty.

    @property
    def title(self) -> str:
        settings = self.baseline
        corpus = CORPUS_NAMES.get(settings.corpus, PurePath(settings.corpus).name)
        text = corpus if settings.train_fraction == 1 else f"{settings.train_fraction:.0%} of {corpus}"
        return f"{text}, {self.network} {settings.width}, dropout {settings.dropout:g}"

    @property
    def network(self) -> str:
        return {"lstm": "LSTM", "gru": "GRU", "transformer": "Transformer"}.get(self.baseline.architecture, "network")

    @property
    def kind(self) -> str:
        """Studies of one recipe and one kind of baseline can be read together, and others cannot."""
        preset = self.baseline.preset
        recipe = "The post's recipe" if preset in ("small", "medium", "large") else f"The {preset} recipe"
        return f"{recipe}, " + (f"{' and '.join(self.tuned)} tuned" if self.tuned else "dropout not tuned")

    @property
    def counted_seeds(self) -> list[int]:
        return counted_seeds([SEARCH_SEED, *self.seeds])

    def run(self, arm: str = BASELINE, weight: float | None = None, seed: int = SEARCH_SEED) -> Settings:
        if arm in self.arms:
            settings = self.arms[arm]
        else:
            settings = replace(self.baseline, penalty=arm, weight=0, **unused_by(arm))
        if weight is None:
            weight = settings.weight
        precision = self.precision_of_seed.get(str(seed), settings.precision)
        return replace(settings, weight=weight, seed=seed, precision=precision)

    def runs(self) -> list[Settings]:
        """The searches, and then the fresh seeds of every arm that is not still searching."""
        needs_no_search = [BASELINE, *(arm for arm in self.arms if arm not in self.weights)]
        runs = []
        if SEARCH_SEED in self.counted_seeds:
            runs += [self.run(arm) for arm in needs_no_search]
        elif self.weights:
            runs.append(self.run(BASELINE))
        for name, values in self.tuned.items():
            runs += [replace(self.run(), **{name: value}) for value in values]
        for arm, weights in self.weights.items():
            runs += [self.run(arm, weight) for weight in weights]

        chosen = {arm: self.best_weight(arm) for arm in self.weights if not self.is_searching(arm)}
        for seed in self.seeds:
            runs += [self.run(arm, seed=seed) for arm in needs_no_search]
            runs += [self.run(arm, weight, seed) for arm, weight in chosen.items() if weight is not None]
        return list(dict.fromkeys(runs))

    def is_searching(self, penalty: str) -> bool:
        return not all(self.records.is_settled(self.run(penalty, weight)) for weight in self.weights[penalty])

    def search(self, penalty: str = "center") -> dict[float, Record]:
        """The first seed's records of this penalty by weight, with the baseline at 0."""
        runs = {0.0: self.run()} | {weight: self.run(penalty, weight) for weight in sorted(self.weights[penalty])}
        return self._recorded(runs)

    def tuning(self, name: str) -> dict[Any, Record]:
        """The first seed's records with no penalty, by their value of a tuned setting."""
        return self._recorded({value: replace(self.run(), **{name: value}) for value in self.tuned[name]})

    def best_weight(self, penalty: str) -> float | None:
        """Of those that have a result so far. None if none has."""
        search = {weight: record for weight, record in self.search(penalty).items() if weight}
        return min(search, key=lambda weight: perplexity_of(search[weight], "valid"), default=None)

    def arm(self, name: str) -> Arm:
        """Each seed's record of this arm, at its best weight if it has several. With "none", the baselines."""
        weight = self.best_weight(name) if name in self.weights else self.run(name).weight
        if weight is None:
            return {}
        return self._recorded({seed: self.run(name, weight, seed) for seed in (SEARCH_SEED, *self.seeds)})

    def _recorded(self, runs: Mapping[Any, Settings]) -> dict[Any, Record]:
        records = {key: self.records.get(settings) for key, settings in runs.items()}
        return {key: record for key, record in records.items() if record}
