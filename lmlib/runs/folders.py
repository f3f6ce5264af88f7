"""A run on disk: a folder of settings, vocabulary, history and weights. docs/runs.md describes the format."""

import errno
import hashlib
import inspect
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import filelock
from torch import Tensor, nn

from ..core.networks import TiedNetwork
from ..text.corpus import Corpus, load_corpus
from ..text.files import user_path
from ..text.pieces import vocabulary_from_json
from ..text.reading import CorpusText, read_corpus
from ..text.sources import SOURCES
from ..text.vocabulary import Vocabulary
from .architectures import ARCHITECTURES
from .devices import choose_device
from .history import History
from .identity import Identity, differences, identify, identify_network
from .parts import OwnParts, build_network, check_all_given
from .randomness import forked
from .recipes import CUSTOM
from .settings import Settings
from .shipped import SHIPPED, SHIPPED_FOLDER
from .storage import PARTIAL, damaged, read_json, read_tensors, stored_checksum, write_json

FORMAT = 5  # Earlier formats had fewer settings, and the defaults of the newer settings are what those runs did.
SETTINGS, VOCABULARY, HISTORY = "settings.json", "vocabulary.json", "history.json"
WEIGHTS, CHECKPOINT, LOCK = "weights.safetensors", "checkpoint.safetensors", ".lock"
DIVERGED = "diverged.txt"
FILE_MANAGERS_FILES = (".DS_Store", "._*", "Thumbs.db", "desktop.ini")


class Job(NamedTuple):
    """Everything that decides what a run computes."""

    settings: Settings
    corpus: Corpus
    own: OwnParts
    identity: Identity

    @property
    def network_class(self) -> type[nn.Module]:
        return self.own.architecture or ARCHITECTURES[self.settings.architecture]


class Run:
    """A run's folder."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = user_path(folder)
        if not holds_run(self.folder):
            raise ValueError(f"{self.folder} is not a run: it has no {SETTINGS}")
        with self._well_formed(SETTINGS):
            saved = read_json(self.folder / SETTINGS)
            self.format: int = saved["format"]
            if self.format not in range(1, FORMAT + 1):
                raise ValueError(f"{self.folder} has run format {self.format}, not {FORMAT}: upgrade lmlib")
            self.settings = Settings.from_dict(saved["settings"])
            if self.format < 5 and self.settings.corpus not in SOURCES:  # Those formats left nothing out of a text.
                self.settings = replace(self.settings, verbatim=True)
            self.architecture: str = saved["architecture"]
            self.corpus_fingerprint: str = saved["corpus_fingerprint"]
            self.vocabulary_sha256: str | None = saved.get("vocabulary_sha256")  # Format 1 has no checksums.
            self.identity: Identity = saved.get("identity", {})  # Formats 1 to 4 have none.

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def history(self) -> History:
        with self._well_formed(HISTORY):
            return History(**read_json(self.folder / HISTORY))

    @property
    def vocab(self) -> Vocabulary:
        with self._well_formed(VOCABULARY):
            saved = read_json(self.folder / VOCABULARY)
            if self.vocabulary_sha256 not in (None, _digest(saved)):
                raise damaged(self.folder / VOCABULARY)
            return vocabulary_from_json(saved)

    @property
    def has_saved(self) -> bool:
        return (self.folder / CHECKPOINT).exists() or (self.folder / WEIGHTS).exists()

    @property
    def has_diverged(self) -> bool:
        return (self.folder / DIVERGED).exists()

    @property
    def is_finished(self) -> bool:
        return self._saved_history().finished

    @property
    def can_resume(self) -> bool:
        return self.has_saved and not self.has_diverged

    @property
    def precision(self) -> str | None:
        """What the run was last trained in, which its settings may have left to "auto"."""
        environments = self._saved_history().environments
        return environments[-1]["precision"] if environments else None

    def early_stop(self) -> str | None:
        """Where the run was stopped, as in "stopped at step 20 of 300". None if it was trained to the end."""
        history = self.history
        if history.finished:
            return None
        total = history.total_steps
        if total is None and history.steps and history.is_validated():
            total = round(history.steps / history.validations[-1]["epoch"]) * self.settings.epochs
        return f"stopped at step {history.steps:,}" + (f" of {total:,}" if total else "")

    def changed_parts(self, identity: Identity, exactly: bool = True) -> list[str]:
        return differences(self.identity, identity, self._saved_history().penalty_state, exactly)

    def _saved_history(self) -> History:
        return self.history if (self.folder / HISTORY).exists() else History()

    def settings_with(self, own_class: type[nn.Module] | None) -> Settings:
        """The settings that ran. Before format 3 a reader's class was saved with some that it never used."""
        settings = self.settings
        if self.format >= 3 or own_class is None or own_class in ARCHITECTURES.values():
            return settings
        used: dict[str, Any] = {"layers": None, "samples": 0, "step": "plain", "initial_bias": "zero"}
        used["architecture"] = CUSTOM + self.architecture
        layers = inspect.signature(own_class).parameters.get("layers")
        if layers is not None:  # In those formats, 2 layers stood for the class's own default.
            is_default = settings.layers == 2 and isinstance(layers.default, int)
            used["layers"] = layers.default if is_default else settings.layers
        if issubclass(own_class, TiedNetwork):
            used["initial_bias"] = settings.initial_bias
        return replace(settings, **used)

    def read_corpus(self) -> CorpusText:
        return read_corpus(self.settings.corpus, **self.settings.file_options())

    def load_corpus(self) -> Corpus:
        """The corpus that the run was trained on, as its files are now, in the run's vocabulary."""
        settings = self.settings
        return load_corpus(settings.corpus, vocab=self.vocab, lines=settings.lines, **settings.file_options())

    def load_model(self, device: str = "auto", architecture: type[nn.Module] | None = None) -> Any:
        """The weights that were best on validation, in float32 and in eval mode. Pass a class of your own again."""
        network_class = architecture or ARCHITECTURES.get(self.settings.architecture)
        if network_class is None or network_class.__name__ != self.architecture:
            raise ValueError(
                f"{self.folder} holds a {self.architecture}: in Python, pass that class as `architecture`, "
                f"as in lmlib.Run(folder).load_model(architecture={self.architecture})"
            )
        if self.has_diverged:
            raise ValueError(f"{self.folder} diverged, so it has no model to use: train it again with a lower rate")
        if not self.has_saved:
            raise ValueError(f"{self.folder} has saved no weights yet: continue it with --resume")
        weights, _ = read_tensors(self.folder / WEIGHTS, needs_checksum=self.vocabulary_sha256 is not None)
        own_class = None if network_class in ARCHITECTURES.values() else network_class
        settings = self.settings_with(own_class)
        with forked():  # Building a network draws its initial weights, which must not use up the caller's numbers.
            model = build_network(settings, self.vocab, own_class)
            if own_class and self.changed_parts(identify_network(model, own_class), exactly=False):
                raise ValueError(
                    f"{self.architecture} has been edited since {self.folder} was trained, so those weights would "
                    "give wrong results: train it again, or undo the edit"
                )
        try:
            model.load_state_dict(weights)
        except RuntimeError as error:
            raise ValueError(f"the weights in {self.folder} do not fit its settings and vocabulary") from error
        # A score of this model will say if its training was stopped early, or if it was trained on the scored text.
        model.saved_run = self
        model.early_stop = self.early_stop() if (self.folder / HISTORY).exists() else None
        return model.to(choose_device(device, width=settings.width)).eval()

    def load_centers(self) -> Tensor:
        """A center loss's centers (V, D) at the latest step. Row i is the center of the word with id i."""
        if not (self.folder / CHECKPOINT).exists():
            raise ValueError(f"{self.folder} has no {CHECKPOINT}, which is where a run keeps its centers")
        tensors, _ = read_tensors(self.folder / CHECKPOINT)
        if "penalty/centers" not in tensors:
            raise ValueError(f"{self.folder} has no centers: its penalty is {self.settings.penalty}")
        return tensors["penalty/centers"]

    @contextmanager
    def _well_formed(self, name: str) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError) as error:
            raise ValueError(f"{self.folder / name} is not as lmlib writes it ({error!r})") from error


def open_run(name: str | Path) -> Run:
    """A shipped model's run, or the one in a folder. A name wins over a folder so called."""
    return Run(SHIPPED_FOLDER / name if name in SHIPPED else name)


def runs_folder(named: str | Path | None = None) -> Path:
    return user_path(named or os.environ.get("LMLIB_RUNS") or "runs")


def default_folder(settings: Settings, parent: str | Path | None = None) -> Path:
    return runs_folder(parent) / settings.run_name()


def identity_of(settings: Settings, own: OwnParts, vocab: Vocabulary | None) -> Identity:
    """The identity of the run's own parts, and of the weights that it starts from if those are still there."""
    check_all_given(settings, own)
    identity = identify(settings, own, vocab)
    source = settings.start_from
    if source in SHIPPED or (source and (user_path(source) / WEIGHTS).exists()):
        identity["start_from"] = {"values": {"weights": stored_checksum(open_run(str(source)).folder / WEIGHTS)}}
    return identity


def folder_for(job: Job, folder: Path) -> Path:
    """`folder`, unless its run is of another version of the text or the code. Each version gets a folder of its own."""
    fingerprint = job.corpus.fingerprint()
    if holds_run(folder) and Run(folder).corpus_fingerprint != fingerprint:
        folder = folder.with_name(f"{folder.name}-{fingerprint[:8]}")
    candidate = folder
    version = 1
    while holds_run(candidate) and Run(candidate).changed_parts(job.identity):
        version += 1
        candidate = folder.with_name(f"{folder.name}-v{version}")
    return candidate


@contextmanager
def claim(folder: Path, job: Job, resume: bool) -> Iterator[Run]:
    """Hold `folder` for one training process. It must be empty or, to `resume`, have this very run in it."""
    if folder.exists() and not (_is_empty(folder) or holds_run(folder) or (folder / DIVERGED).exists()):
        raise ValueError(f"{folder} is neither a run nor an empty folder: choose another")
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        if (folder / DIVERGED).exists():
            _set_aside(folder)
        if not holds_run(folder):
            write_description(folder, job)
        elif not resume:
            raise ValueError(f"{folder} already holds a run: continue it with --resume, or choose another folder")
        run = Run(folder)
        _check_same(run, job)
        try:
            yield run
        except FloatingPointError as error:
            (folder / DIVERGED).write_text(f"{error}\n", encoding="utf-8")
            raise


def write_description(folder: Path, job: Job) -> None:
    vocabulary = job.corpus.vocab.as_json()
    description = {
        "format": FORMAT,
        "architecture": job.network_class.__name__,
        "corpus_fingerprint": job.corpus.fingerprint(),
        "vocabulary_sha256": _digest(vocabulary),
        "settings": asdict(job.settings),
        "identity": job.identity,
    }
    write_json(folder / SETTINGS, description)
    write_json(folder / VOCABULARY, vocabulary)


def _check_same(run: Run, job: Job) -> None:
    if run.corpus_fingerprint != job.corpus.fingerprint():
        raise ValueError(
            f"cannot resume {run.folder}: it was trained on another corpus ({run.settings.corpus} as it was then)"
        )
    before = asdict(run.settings_with(job.network_class)) | {"architecture": run.architecture}
    now = asdict(job.settings) | {"architecture": job.network_class.__name__}
    # The fingerprint has vouched for the corpus, and a run may go on past the step at which it was stopped.
    free = ("corpus", "verbatim", "max_steps")
    changed = [name for name in now if now[name] != before[name] and name not in free]
    if changed:
        details = ", ".join(f"{name} was {before[name]} and is now {now[name]}" for name in changed)
        raise ValueError(f"cannot resume {run.folder} with other settings: {details}")
    parts = run.changed_parts(job.identity, exactly=False)
    if parts:
        raise ValueError(
            f"cannot resume {run.folder}: its {' and '.join(parts)} has changed since it was trained. "
            "Undo the change, or train afresh in another folder"
        )


def holds_run(folder: str | Path) -> bool:
    return (user_path(folder) / SETTINGS).is_file()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees the lock if we are killed. A drive without locks gets none: a marker file would outlive us."""
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / LOCK, fallback_to_soft=False).acquire(blocking=False))
        except filelock.Timeout:
            raise ValueError(f"another process is training in {folder}: wait for it, or choose another") from None
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
        yield


def _set_aside(folder: Path) -> None:
    """A run that diverged would only do so again, so it makes way for the next, and is kept in a folder inside."""
    candidates = (folder / f"diverged-{number}" for number in count(1))
    aside = next(path for path in candidates if not path.exists())
    aside.mkdir()
    for name in (CHECKPOINT, WEIGHTS, HISTORY, VOCABULARY, SETTINGS, DIVERGED):
        if (folder / name).exists():
            (folder / name).rename(aside / name)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _is_empty(folder: Path) -> bool:
    """We overlook a file manager's files, runs that were set aside, and what a killed process leaves behind."""
    harmless = (LOCK, f"*{PARTIAL}", "diverged-[0-9]*", *FILE_MANAGERS_FILES)
    return folder.is_dir() and all(any(map(path.match, harmless)) for path in folder.iterdir())
