"""A run on disk: a folder of settings, vocabulary, history and weights. docs/runs.md describes the format."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import filelock
from torch import nn

from ..data.corpus import Corpus, load_corpus
from ..data.files import user_path
from ..data.pieces import vocabulary_from_json
from ..data.vocabulary import Vocabulary
from ..hardware import choose_device
from ..models import SHIPPED, SHIPPED_FOLDER
from ..models.architectures import ARCHITECTURES, build_network
from .settings import Settings
from .storage import PARTIAL, damaged, read_json, read_tensors, write_json

FORMAT = 2  # format 1 had fewer settings, and their defaults are what it did
SETTINGS, VOCABULARY, HISTORY = "settings.json", "vocabulary.json", "history.json"
WEIGHTS, CHECKPOINT, LOCK = "weights.safetensors", "checkpoint.safetensors", ".lock"
DIVERGED = "diverged.txt"
LITTER = (".DS_Store", "._*", "Thumbs.db", "desktop.ini")  # what file managers leave in a folder


@dataclass
class History:
    """How far a run has come. `environments` gains an entry whenever it continues on something different."""

    steps: int = 0
    seconds: float = 0.0
    finished: bool = False
    validations: list[dict] = field(default_factory=list)
    environments: list[dict] = field(default_factory=list)

    def epochs(self) -> list[dict]:
        """The validations at the end of an epoch. Only these steer the learning rate and choose the best weights."""
        return [entry for entry in self.validations if float(entry["epoch"]).is_integer()]

    def kept(self) -> dict | None:
        """The validation of the saved weights. None if they have had none: the run was cut off in its first epoch."""
        latest = [entry for entry in self.validations[-1:] if entry["step"] == self.steps]
        newest_first = [*latest, *reversed(self.epochs())]
        return min(newest_first, key=lambda entry: entry["valid_cross_entropy"], default=None)


class Run:
    """A saved run, opened for reading."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = user_path(folder)
        if not (self.folder / SETTINGS).is_file():
            raise ValueError(f"{self.folder} is not a run: it has no {SETTINGS}")
        with self._well_formed(SETTINGS):
            saved = read_json(self.folder / SETTINGS)
            if saved["format"] not in (1, FORMAT):
                raise ValueError(f"{self.folder} has run format {saved['format']}, not {FORMAT}: upgrade lmlib")
            self.settings = Settings.from_dict(saved["settings"])
            self.architecture: str = saved["architecture"]
            self.corpus_fingerprint: str = saved["corpus_fingerprint"]
            self.vocabulary_sha256: str | None = saved.get("vocabulary_sha256")  # format 1 has no checksums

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

    def load_corpus(self) -> Corpus:
        """The corpus that the run was trained on, as its files are now."""
        settings = self.settings
        vocab = self.vocab if settings.start_from or settings.tokens == "pieces" else None
        return load_corpus(settings.corpus, settings.max_vocabulary, settings.encoding, vocab)

    def load_model(self, device: str = "auto", architecture: type[nn.Module] | None = None) -> Any:
        """The weights that were best on validation, in float32 and in eval mode. Pass a class of your own again."""
        architecture = architecture or ARCHITECTURES.get(self.settings.architecture)
        if architecture is None or architecture.__name__ != self.architecture:
            raise ValueError(
                f"{self.folder} holds a {self.architecture}: in Python, pass that class as `architecture`, "
                f"as in lmlib.Run(folder).load_model(architecture={self.architecture})"
            )
        if (self.folder / DIVERGED).exists() and not (self.folder / WEIGHTS).exists():
            raise ValueError(f"{self.folder} diverged before it saved any weights: train it again with a lower rate")
        weights, _ = read_tensors(self.folder / WEIGHTS, needs_checksum=self.vocabulary_sha256 is not None)
        settings = self.settings
        shape = settings.width, settings.dropout, settings.layers, settings.num_steps
        model = build_network(architecture, self.vocab, *shape)
        try:
            model.load_state_dict(weights)
        except RuntimeError as error:
            raise ValueError(f"the weights in {self.folder} do not fit its settings and vocabulary") from error
        return model.to(choose_device(device)).eval()

    @contextmanager
    def _well_formed(self, name: str) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError) as error:
            raise ValueError(f"{self.folder / name} is not as lmlib writes it ({error!r})") from error


def open_run(name: str | Path) -> Run:
    """A shipped model's run, or the one in a folder. A name wins over a folder so called."""
    return Run(SHIPPED_FOLDER / name if name in SHIPPED else name)


def default_folder(settings: Settings, parent: str | Path | None = None) -> Path:
    return user_path(parent or os.environ.get("LMLIB_RUNS") or "runs") / settings.run_name()


def folder_for(corpus: Corpus, folder: Path) -> Path:
    """`folder`, unless the text has been edited since the run in it: then each version gets a folder of its own."""
    fingerprint = corpus.fingerprint()
    if (folder / SETTINGS).exists() and Run(folder).corpus_fingerprint != fingerprint:
        return folder.with_name(f"{folder.name}-{fingerprint[:8]}")
    return folder


@contextmanager
def claim(folder: Path, settings: Settings, corpus: Corpus, architecture: str, resume: bool) -> Iterator[None]:
    """Hold `folder` for one training process: an empty folder, or, to `resume`, one with this very run in it."""
    if folder.exists() and not _is_empty(folder) and not any((folder / name).exists() for name in (SETTINGS, DIVERGED)):
        raise ValueError(f"{folder} is neither a run nor an empty folder: choose another")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)  # the system frees it if we are killed
    except filelock.Timeout:
        raise ValueError(f"another process is training in {folder}: wait for it, or choose another folder") from None
    with lock:
        if (folder / DIVERGED).exists():
            _set_aside(folder)
        if (folder / SETTINGS).exists():
            if not resume:
                raise ValueError(f"{folder} already holds a run: continue it with --resume, or choose another folder")
            _check_same_run(Run(folder), settings, corpus, architecture)
        yield


@contextmanager
def noting_divergence(folder: Path) -> Iterator[None]:
    try:
        yield
    except FloatingPointError as error:
        (folder / DIVERGED).write_text(f"{error}\n", encoding="utf-8")
        raise


def _set_aside(folder: Path) -> None:
    """A run that diverged would only do so again, so it makes way for the next, and is kept in a folder inside."""
    aside = next(path for number in count(1) if not (path := folder / f"diverged-{number}").exists())
    aside.mkdir()
    for name in (CHECKPOINT, WEIGHTS, HISTORY, VOCABULARY, SETTINGS, DIVERGED):
        if (folder / name).exists():
            (folder / name).rename(aside / name)


def write_description(folder: Path, settings: Settings, corpus: Corpus, architecture: str) -> None:
    vocabulary = corpus.vocab.as_json()
    checksums = {"corpus_fingerprint": corpus.fingerprint(), "vocabulary_sha256": _digest(vocabulary)}
    write_json(
        folder / SETTINGS, {"format": FORMAT, "architecture": architecture, **checksums, "settings": asdict(settings)}
    )
    write_json(folder / VOCABULARY, vocabulary)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _is_empty(folder: Path) -> bool:
    """Apart from litter, runs that were set aside, and what a process leaves if it is killed before its first file."""
    harmless = (LOCK, f"*{PARTIAL}", "diverged-[0-9]*", *LITTER)
    return folder.is_dir() and all(any(map(path.match, harmless)) for path in folder.iterdir())


def _check_same_run(run: Run, settings: Settings, corpus: Corpus, architecture: str) -> None:
    if run.corpus_fingerprint != corpus.fingerprint():
        raise ValueError(
            f"cannot resume {run.folder}: it was trained on another corpus ({run.settings.corpus} as it was then)"
        )
    before = asdict(run.settings) | {"architecture": run.architecture}
    now = asdict(settings) | {"architecture": architecture}
    # A corpus may move, and a run may go on past the step at which it was stopped.
    changed = [name for name in now if now[name] != before[name] and name not in ("corpus", "max_steps")]
    if changed:
        differences = ", ".join(f"{name} was {before[name]} and is now {now[name]}" for name in changed)
        raise ValueError(f"cannot resume {run.folder} with other settings: {differences}")
