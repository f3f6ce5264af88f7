"""`lmlib.study`: a reader's own penalties, tested as notebook 07 tests center loss."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any

import torch
from torch import nn

from .data.corpus import Corpus
from .data.files import user_path
from .experiments.effects import ENOUGH_SEEDS
from .experiments.fingerprints import fingerprint
from .experiments.records import Records, make_record
from .experiments.studies import SEARCH_SEED, Study
from .experiments.sweep import corpus_of, train_once
from .findings import Findings, row_of
from .training.planning import as_setting, own_class_of, plan
from .training.runs import CHECKPOINT, runs_folder
from .training.settings import CUSTOM, Settings
from .training.trainer import Trainer

MOST_SEEDS = 100


def study(
    penalties: Mapping[str, str | nn.Module | Callable[..., nn.Module]],
    weights: Sequence[float] | Mapping[str, Sequence[float]] = (1, 3),
    seeds: int = 3,
    out: str | Path | None = None,
    *,
    device: str = "auto",
    progress: bool = True,
    **options: Any,
) -> Findings:
    """Choose each penalty's weight on validation, then compare it with no penalty on `seeds` paired seeds.

    A penalty is one of lmlib's names, or your own class or module. `options` are the settings of `lmlib.train`.
    Runs and records are kept in `out`, so calling this again trains only what is missing or has changed.
    """
    if not isinstance(penalties, Mapping) or not penalties:
        raise ValueError('penalties must name each one, as in {"mine": MyLoss, "shrinkage": "shrinkage"}')
    if not isinstance(seeds, Integral) or not 1 <= seeds <= MOST_SEEDS:
        raise ValueError(f"seeds is how many to run: a whole number from 1 to {MOST_SEEDS}, not {seeds!r}")
    if taken := options.keys() & {"penalty", "weight", "seed", "resume"}:
        raise ValueError(f"a study sets each run's {min(taken)} itself: give it penalties, weights and seeds")
    loaded = options["corpus"] if isinstance(options.get("corpus"), Corpus) else None
    own_class = own_class_of(options.get("architecture"))
    options = {name: as_setting(name, value) for name, value in options.items() if value is not None}
    if own_class:
        options["architecture"] += f"-{fingerprint(own_class)}"
    baseline = plan(options, loaded, own_class)
    corpus = corpus_of(baseline, loaded)

    keys = {label: _key(label, penalty, baseline, corpus) for label, penalty in penalties.items()}
    modules = {keys[label]: penalty for label, penalty in penalties.items() if not isinstance(penalty, str)}
    tried = {key: _weights_for(label, weights) for label, key in keys.items()}
    first = SEARCH_SEED + (seeds >= ENOUGH_SEEDS)  # with fewer, the seed that chose the weights is counted too
    folder = runs_folder() / "study" if out is None else user_path(out)
    fresh = [seed for seed in range(first, first + seeds) if seed != SEARCH_SEED]
    declared = Study(folder.name, baseline, Records(folder / "records"), tried, fresh)
    for settings in declared.runs():
        declared.records.check_corpus(settings, corpus.fingerprint())

    def train_and_record(settings: Settings, watch: Callable[[Trainer], None]) -> None:
        own: dict[str, Any] = {"architecture": own_class} if own_class else {}
        if settings.penalty in modules:
            own["penalty"] = _build(modules[settings.penalty], settings, corpus)
        try:
            run = train_once(settings, corpus, folder / "runs" / settings.run_name(), device, watch, **own)
        except FloatingPointError as error:
            return declared.records.put(settings, error)
        named = {"name": settings.run_name(), "settings": asdict(settings)}
        declared.records.put(settings, make_record(run, corpus, device, own_class) | named)
        (run.folder / CHECKPOINT).unlink(missing_ok=True)  # most of a run's size, and of no more use

    _run_all(declared, train_and_record, progress)
    return Findings(declared.title, [row_of(declared, str(label), key) for label, key in keys.items()])


def _key(label: str, penalty: Any, baseline: Settings, corpus: Corpus) -> str:
    """The setting `penalty`. A reader's has a digest of its code in it, so that other code makes other runs."""
    if isinstance(penalty, str):
        if penalty == "none":
            raise ValueError(f"leave out {label!r}: every study has a baseline")
        return Settings(penalty=penalty).penalty
    module = _build(penalty, baseline, corpus) if callable(penalty) else None
    if not isinstance(module, nn.Module):
        raise ValueError(f"the penalty {label!r} must be a name, or a torch.nn.Module or its class")
    return f"{CUSTOM}{type(module).__name__}-{fingerprint(module)}"


def _build(penalty: Any, settings: Settings, corpus: Corpus) -> nn.Module:
    """A fresh one for each run. A class that needs arguments gets V and the width, as lmlib's center losses do."""
    if isinstance(penalty, nn.Module):
        return deepcopy(penalty)
    parameters = inspect.signature(penalty).parameters.values()
    needed = sum(each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters)
    if needed not in (0, 2):
        raise ValueError(f"{penalty} must take no arguments, or (num_classes, dim): otherwise pass an instance")
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.seed)
        return penalty(len(corpus.vocab), settings.width) if needed else penalty()


def _weights_for(label: str, weights: Any) -> list[float]:
    mine = weights.get(label) if isinstance(weights, Mapping) else weights
    if not hasattr(mine, "__len__") or not len(mine) or not all(mine):
        raise ValueError(f"weights must be a list of numbers above 0, or hold one for each penalty, {label!r} too")
    return sorted({Settings(penalty="center", weight=weight).weight for weight in mine})


def _run_all(declared: Study, train_and_record: Callable[..., None], progress: bool) -> None:
    from tqdm.auto import tqdm  # in a notebook this imports ipywidgets

    def watch(trainer: Trainer) -> None:
        bar.update(done + 0.8 * trainer.history.steps / trainer.last_step - bar.n)  # scoring takes the rest of a run

    records = declared.records
    total = 1 + sum(map(len, declared.weights.values())) + len(declared.seeds) * (1 + len(declared.weights))
    done, shape = sum(map(records.is_settled, declared.runs())), "{n:.1f} of {total} runs |{bar}| {remaining} left"
    with tqdm(total=total, initial=done, bar_format=shape, smoothing=0, leave=False, disable=not progress) as bar:
        while not (divergence := records.divergence(declared.run())):
            missing = [settings for settings in declared.runs() if not records.is_settled(settings)]
            if not missing:
                return
            train_and_record(missing[0], watch)
            done += 1
    raise FloatingPointError(f"the baseline diverged, so there is nothing to compare with: {divergence}")
