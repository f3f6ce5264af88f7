"""Training and recording the runs that have no record yet. Studies and sweeps both work this way."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from ..runs.folders import CHECKPOINT, DIVERGED, Job, folder_for, identity_of
from ..runs.identity import Identity, differences
from ..runs.launch import Progress, run_job
from ..runs.parts import OwnParts
from ..runs.planning import corpus_for_new_run, refuse_unused_by_penalty
from ..runs.settings import Settings
from ..text.corpus import Corpus
from ..text.sources import SOURCES
from .diagnostics import diagnose
from .pool import Pool
from .records import Record, Records, make_record


class Task(NamedTuple):
    """What a worker needs to know to train one run."""

    settings: Settings
    own: OwnParts
    corpus: Corpus | None  # None if the worker should load it
    folder: Path
    earlier_precision: str | None
    is_thorough: bool


@dataclass
class Driver:
    """`list_runs` is asked again whenever runs have ended, because a study's search decides which runs come next."""

    list_runs: Callable[[], list[Settings]]
    records: Records
    runs_folder: Path
    own_objects: Mapping[str, Any] = field(default_factory=dict)  # a reader's parts, by their names in the settings
    loaded: Corpus | None = None
    is_thorough: bool = True  # whether to add diagnostics to each record, and to keep each run's checkpoint
    checked: set[Settings] = field(default_factory=set)
    corpora: dict[tuple, Corpus] = field(default_factory=dict)  # those loaded so far, by `corpus_key`

    def planned(self) -> list[Settings]:
        """The runs that can be known so far. Any record of theirs that is outdated is first moved out of the way."""
        while True:
            runs = self.list_runs()
            unchecked = [settings for settings in runs if settings not in self.checked]
            self.checked.update(unchecked)
            outdated = [settings for settings in unchecked if self.is_outdated(settings)]
            if not outdated:
                return runs
            for settings in outdated:
                self.records.set_aside(settings)

    def is_outdated(self, settings: Settings) -> bool:
        if self.records.get(settings) and settings.corpus not in SOURCES:
            self.records.check_corpus(settings, self.corpus(settings).fingerprint())
        saved = self.records.identity(settings)
        return bool(saved and differences(saved, self.identity(settings)))

    def identity(self, settings: Settings) -> Identity:
        own = self.own_parts(settings)
        vocab = self.corpus(settings).vocab if own.given() else None
        return without_digests(identity_of(settings, own, vocab))

    def corpus(self, settings: Settings) -> Corpus:
        key = corpus_key(settings)
        if key not in self.corpora:
            self.corpora[key] = corpus_for_new_run(settings, self.loaded)
        return self.corpora[key]

    def own_parts(self, settings: Settings) -> OwnParts:
        return OwnParts(*(self.own_objects.get(getattr(settings, role)) for role in OwnParts._fields))

    def run(
        self, pool: Pool, waiting: Callable[[], object] = lambda: None
    ) -> Iterator[tuple[Settings, Exception | None]]:
        """Yield each run as it ends, with its error if it failed. One that diverged has ended, and has not failed."""
        failed = set()
        while True:
            runs = self.planned()
            missing = [each for each in runs if not self.records.is_settled(each) and each not in failed]
            if not missing:
                return
            precision = self.precision_so_far(runs)
            tasks = [self.task(settings, precision) for settings in missing]
            for task, outcome in pool(train_and_record, tasks, waiting):
                if isinstance(outcome, FloatingPointError):
                    self.records.put_divergence(task.settings, str(outcome), self.identity(task.settings))
                elif isinstance(outcome, Exception):
                    failed.add(task.settings)
                else:
                    self.records.put(task.settings, outcome)
                yield task.settings, outcome if task.settings in failed else None

    def precision_so_far(self, runs: list[Settings]) -> str | None:
        """What "auto" has meant for the recorded runs. The rest keep to it, so that the pairs stay comparable."""
        for settings in runs:
            record = self.records.get(settings)
            if record and settings.precision == "auto" and settings.step == "fast":
                return record.get("precision")
        return None

    def task(self, settings: Settings, precision: str | None) -> Task:
        folder = (self.runs_folder / settings.run_name()).resolve()
        corpus = self.corpus(settings) if self.loaded else self.corpora.get(corpus_key(settings))
        return Task(settings, self.own_parts(settings), corpus, folder, precision, self.is_thorough)


def corpus_key(settings: Settings) -> tuple:
    """Runs that agree on these settings have the same corpus, so it is read and cut into tokens only once."""
    cut = (settings.tokens, settings.lines, settings.max_vocabulary, settings.start_from)
    return (settings.corpus, *cut, *settings.file_options().values())


def without_digests(identity: Identity) -> Identity:
    """A study puts a digest of each of the reader's parts into the run's name, which leaves only outputs to compare."""
    kept = {part: {"outputs": entry["outputs"]} for part, entry in identity.items() if entry.get("outputs")}
    if "start_from" in identity:
        kept["start_from"] = identity["start_from"]
    return kept


def train_and_record(task: Task, device: str, progress: Progress = False) -> Record:
    """Start or resume the run, unless it is known to diverge."""
    settings, own = task.settings, task.own
    refuse_unused_by_penalty(settings)
    if isinstance(own.penalty, nn.Module):  # Training may change a penalty, and each run must get it as it was given.
        own = own._replace(penalty=copy.deepcopy(own.penalty))
    corpus = task.corpus or corpus_for_new_run(settings)
    job = Job(settings, corpus, own, without_digests(identity_of(settings, own, corpus.vocab)))
    folder = folder_for(job, task.folder)
    if (folder / DIVERGED).exists():
        raise FloatingPointError((folder / DIVERGED).read_text(encoding="utf-8").strip())

    run = run_job(job, folder, True, device, progress, task.earlier_precision)
    record = make_record(run, corpus, device, own.architecture) | {"identity": job.identity}
    if task.is_thorough:
        record["diagnostics"] = diagnose(run.load_model(device), corpus)
    else:
        (folder / CHECKPOINT).unlink(missing_ok=True)  # It is most of a run's size, and of no more use.
    return record
