"""`lmlib.train`: from settings to a run on disk."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from torch import nn

from ..data.corpus import Corpus, load_corpus
from ..data.files import user_path
from ..data.pieces import PieceVocabulary
from ..data.vocabulary import Vocabulary
from ..hardware import choose_device
from ..models import SHIPPED
from ..models.architectures import ARCHITECTURES, takes_layers
from . import checkpoints, runs
from .progress import ProgressBar
from .runs import Run, open_run
from .settings import CUSTOM, PRESETS, Settings
from .trainer import Trainer

INHERITED = ("architecture", "width", "layers", "tokens")  # from the run that another starts from
MANY_UNKNOWN = 0.2  # a share of the training text


def train(
    corpus: str | Path | Corpus | None = None,
    out: str | Path | None = None,
    *,
    penalty: str | nn.Module | None = None,
    resume: bool = False,
    device: str = "auto",
    progress: bool | Callable[[Trainer], None] = True,
    architecture: str | type[nn.Module] | None = None,
    start_from: str | Path | Run | None = None,
    **options: Any,
) -> Run:
    """Train a language model, and save the run in the folder `out` (by default one named after the settings).

    `options` are the fields of `Settings`, such as preset, weight, seed, epochs and max_steps. `penalty` is a name or
    your own module from (features, labels) to a loss, and `architecture` a name or your own class. With `resume`, a run
    already in `out` goes on, and keeps the settings that you do not give, except max_steps. `progress` is a bar,
    nothing, or your own function, which is called after every step.
    """
    own_penalty = penalty if isinstance(penalty, nn.Module) else None
    own_class = architecture if isinstance(architecture, type) else None
    given = {"corpus": corpus, "penalty": penalty, "architecture": architecture, "start_from": start_from}
    options |= {name: _as_setting(name, value) for name, value in given.items() if value is not None}
    if isinstance(corpus, Corpus) and isinstance(corpus.vocab, PieceVocabulary) and start_from is None:
        options.setdefault("tokens", "pieces")
    earlier = Run(out) if resume and out is not None and (user_path(out) / runs.SETTINGS).exists() else None
    if earlier:
        options = asdict(earlier.settings) | {"max_steps": None} | options
    settings = Settings.from_dict(options if earlier else inherit(options))
    if own_class and settings.layers != PRESETS[settings.preset]["layers"] and not takes_layers(own_class):
        raise ValueError(f"{own_class.__name__} takes no argument `layers`: add one, or leave that setting out")
    chosen_device = choose_device(device)
    if earlier and (earlier.folder / runs.DIVERGED).exists():
        earlier = None  # it lends its settings, and nothing else
    source = None
    if settings.start_from:  # a run with weights of its own no longer needs the one that it started from
        source = earlier if earlier and (earlier.folder / runs.WEIGHTS).exists() else open_run(settings.start_from)
    corpus = read_corpus(settings, source.vocab if source else None, corpus if isinstance(corpus, Corpus) else None)
    settings = replace(settings, corpus=corpus.name)
    folder = runs.folder_for(corpus, runs.default_folder(settings)) if out is None else user_path(out)
    weights = source.load_model("cpu", own_class).state_dict() if source and source is not earlier else None
    trainer = Trainer(settings, corpus, chosen_device, own_penalty, own_class)
    if weights:
        trainer.model.load_state_dict(weights)
    class_name = type(trainer.model).__name__

    with runs.claim(folder, settings, corpus, class_name, resume), ExitStack() as stack:
        checkpoints.restore(trainer, folder)
        history = trainer.history
        if history.steps < trainer.last_step:
            runs.write_description(folder, settings, corpus, class_name)
            if not history.environments or not trainer.environment.items() <= history.environments[-1].items():
                history.environments.append({"from_step": history.steps, **trainer.environment})
        else:
            _ = Run(folder).vocab  # nothing will write it again, so damage to it must be reported now
        watch = stack.enter_context(ProgressBar(trainer)) if progress is True else progress or (lambda _: None)
        watch(trainer)
        with runs.noting_divergence(folder):
            trainer.run(folder, watch)
    return Run(folder)


def inherit(options: dict[str, Any]) -> dict[str, Any]:
    """With `start_from`, the model's shape is that run's, whatever the preset."""
    if not isinstance(name := options.get("start_from"), str):
        return options
    shape = {setting: getattr(open_run(name).settings, setting) for setting in INHERITED}
    for setting, value in shape.items():
        if options.get(setting) not in (None, value):
            raise ValueError(f"{name} has {setting} {value}, so a run with {options[setting]} cannot start from it")
    if options.get("max_vocabulary"):
        raise ValueError(f"a run that starts from {name} keeps its vocabulary: leave out max_vocabulary")
    return options | shape


def read_corpus(settings: Settings, vocab: Vocabulary | None, loaded: Corpus | None) -> Corpus:
    """In the ids of `vocab`, if there is one to keep."""
    if loaded and isinstance(loaded.vocab, PieceVocabulary) != (settings.tokens == "pieces"):
        loaded = None  # it was cut the other way, which cannot be undone
    corpus = loaded or load_corpus(settings.corpus, settings.max_vocabulary, settings.encoding, vocab, settings.tokens)
    if vocab is None:
        return corpus
    splits = [vocab.adopt(ids, corpus.vocab) for ids in (corpus.train, corpus.valid, corpus.test)]
    if (share := (splits[0] == vocab.unk).double().mean()) > MANY_UNKNOWN:
        warnings.warn(f"{share:.0%} of the training text is <unk> to {settings.start_from}", stacklevel=3)
    return Corpus(corpus.name, vocab, *splits)


def _as_setting(name: str, value: Any) -> Any:
    """What a saved run can say of an argument that may be an object."""
    match name, value:
        case "corpus", _:
            return value.name if isinstance(value, Corpus) else str(value)
        case "penalty", nn.Module():
            return CUSTOM + type(value).__name__
        case "architecture", type():
            if not issubclass(value, nn.Module):
                raise ValueError(f"{value.__name__} must be a subclass of torch.nn.Module")
            kinds = [kind for kind, ours in ARCHITECTURES.items() if issubclass(value, ours)]
            return kinds[0] if kinds else CUSTOM + value.__name__
        case "architecture", nn.Module():
            raise ValueError(f"pass the class {type(value).__name__} itself: train builds it, with the run's seed")
        case "start_from", _ if value not in SHIPPED:
            return str(user_path(value.folder if isinstance(value, Run) else str(value)).resolve())
    return value
