"""`lmlib.study`: a reader's own ideas, tested as notebook 08 tests center loss."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from ..core.networks import has_tied_decoder
from ..runs.fingerprints import fingerprint
from ..runs.folders import runs_folder
from ..runs.planning import Request, plan, read_arguments, refuse_unused_by_penalty
from ..runs.progress import progress_stream
from ..runs.recipes import Values, for_plain_training
from ..runs.settings import Settings, unused_by
from ..runs.stopping import advising
from ..text.files import user_path
from .driver import Driver
from .findings import Findings, row_of
from .pool import best_pool, worker_devices
from .records import Records
from .studies import BASELINE, Study, fresh_seeds

MOST_SEEDS = 100
SET_BY_THE_STUDY = ("seed", "resume", "out", "device", "progress")


def study(
    penalties: Mapping[str, Any] | None = None,
    weights: Sequence[float] | Mapping[str, Sequence[float]] = (1, 3),
    seeds: int = 3,
    out: str | Path | None = None,
    *,
    arms: Mapping[str, Values] | None = None,
    device: str = "auto",
    progress: bool = True,
    **options: Any,
) -> Findings:
    """Compare each arm with a baseline, on `seeds` paired seeds.

    `options` are the baseline's options for `lmlib.train`, and an arm holds the options that it changes. If an arm's
    `weight` is a list, the best is chosen on validation. `penalties={"mine": P}` is short for the arm
    `{"penalty": P, "weight": weights}`. Calling this again trains only what is missing from `out` or has changed.
    """
    if not isinstance(seeds, Integral) or not 1 <= seeds <= MOST_SEEDS:
        raise ValueError(f"seeds is how many to run: a whole number from 1 to {MOST_SEEDS}, not {seeds!r}")
    changes = read_arms(arms, penalties, weights, options)
    to_search = {name: arm.pop("weight") for name, arm in changes.items() if isinstance(arm.get("weight"), list)}
    for name, tried in to_search.items():
        changes[name]["weight"] = tried[0]
    requests = {name: request_for(options, arm) for name, arm in ({BASELINE: {}} | changes).items()}
    planned = plan_alike(requests)

    folder = runs_folder() / "study" if out is None else user_path(out)
    records = Records(folder / "records")
    declared = Study(folder.name, planned[BASELINE], records, to_search, fresh_seeds(seeds), arms=planned)
    own_objects = {
        request.options[role]: part for request in requests.values() for role, part in request.own.given().items()
    }
    loaded = requests[BASELINE].loaded
    driver = Driver(declared.runs, records, folder / "runs", own_objects, loaded, is_thorough=False)
    check_arms(planned, driver)

    with advising(f"Interrupted. The study so far is saved in {folder}: to go on, run this again."):
        run_all(declared, driver, device, progress)
    return Findings(declared.title, [row_of(declared, name) for name in changes])


def read_arms(arms: Any, penalties: Any, weights: Any, options: Values) -> dict[str, Values]:
    """Every arm's options by name. `weight` is a sorted list if there are several to choose from."""
    if not all(each is None or isinstance(each, Mapping) for each in (arms, penalties)) or not (arms or penalties):
        raise ValueError('name each thing to test, as in arms={"gru": {"architecture": "gru"}} or {"mine": MyLoss}')
    if penalties and options.keys() & {"penalty", "weight"}:
        raise ValueError("penalties are compared with a baseline that has none: leave out penalty and weight")

    found = {}
    for name, penalty in (penalties or {}).items():
        tried = weights.get(name, ()) if isinstance(weights, Mapping) else weights
        if isinstance(tried, Real) or penalty is None or penalty == "none":
            raise ValueError(f"{name!r} needs a penalty and a list of weights. Every study has a baseline of its own")
        found[str(name)] = {"penalty": penalty, "weight": tried}
    for name, arm in (arms or {}).items():
        if not isinstance(arm, Mapping) or str(name) in found:
            raise ValueError(f"the arm {name!r} needs a name of its own, and a dict such as {{'dropout': 0.2}}")
        found[str(name)] = dict(arm)

    for name, arm in found.items():
        if name == BASELINE:
            raise ValueError(f"{name!r} is the name of the baseline, which every study has: leave it out or rename it")
        for option in SET_BY_THE_STUDY:
            if option in arm or option in options:
                raise ValueError(f"a study sets each run's {option} itself: leave it out")
        if isinstance(arm.get("weight"), Collection):
            tried = sorted({Settings(penalty="center", weight=weight).weight for weight in arm["weight"]})
            if not tried or not all(tried):
                raise ValueError(f"weights must be a list of numbers above 0, and {name!r} needs one too")
            arm["weight"] = tried if len(tried) > 1 else tried[0]
    return found


def request_for(options: Values, arm: Values) -> Request:
    """The name of each of the reader's parts ends in a digest of its code, so that other code makes other runs."""
    penalty = arm.get("penalty", options.get("penalty", "none"))
    unused = unused_by(penalty if isinstance(penalty, str) else "none")  # Such as alpha, which only some penalties use.
    if penalty == "none" and "penalty" in arm:
        unused["weight"] = 0
    request = read_arguments({name: value for name, value in options.items() if name not in unused} | arm)
    for role, part in request.own.given().items():
        request.options[role] += f"-{fingerprint(part)}"
    return request


def plan_alike(requests: dict[str, Request]) -> dict[str, Settings]:
    """If one arm cannot use the sampled softmax, then none does. Or the study would measure that difference too."""
    planned = {name: plan(request) for name, request in requests.items()}
    for _, own, _ in requests.values():
        if own.loss is not None or (own.architecture is not None and not has_tied_decoder(own.architecture)):
            for name, request in requests.items():
                plain = for_plain_training(asdict(planned[name]))
                planned[name] = plan(request._replace(options=plain | request.options))
            break
    return planned


def check_arms(planned: dict[str, Settings], driver: Driver) -> None:
    """Find a mistake in any arm before the first run is trained."""
    baseline = driver.corpus(planned[BASELINE])
    for name, settings in planned.items():
        refuse_unused_by_penalty(settings)
        corpus = driver.corpus(settings)
        if corpus.vocab != baseline.vocab or not torch.equal(corpus.test, baseline.test):
            raise ValueError(
                f"the arm {name!r} has another vocabulary or test text than the baseline, so their perplexities cannot "
                "be compared: train both with lmlib.train, and give them to lmlib.compare"
            )
        driver.identity(settings)  # This tries out each of the reader's parts.


def run_all(declared: Study, driver: Driver, device: str, progress: bool) -> None:
    def count_missing() -> int:
        missing = [settings for settings in driver.planned() if not declared.records.is_settled(settings)]
        searching = [name for name in declared.weights if declared.is_searching(name)]
        return len(missing) + len(searching) * len(declared.seeds)

    def check_baseline() -> None:
        divergence = declared.records.divergence(declared.runs()[0])
        if divergence:
            raise FloatingPointError(f"the baseline diverged, so there is nothing to compare with: {divergence}")

    total = count_missing()
    check_baseline()
    devices = worker_devices(device, max(settings.width for settings in declared.arms.values()))[:total]
    style = "{n} of {total} runs |{bar:20}| {elapsed} so far, {remaining} left"
    bar = tqdm(total=total, file=progress_stream(), leave=False, disable=not progress, bar_format=style, miniters=0)
    trained = 0
    with bar, best_pool(devices, device, driver.own_objects) as pool:
        for _, error in driver.run(pool, waiting=lambda: bar.update(0)):
            if error is not None:
                raise error
            check_baseline()
            trained += 1
            bar.update()
    if progress:
        saved = len(declared.runs()) - trained
        print(f"Runs trained now: {trained}. Saved from before: {saved}.", file=progress_stream())
