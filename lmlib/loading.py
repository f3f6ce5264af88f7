"""The calls that take a model by its name: `lmlib.load_model` and `lmlib.compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .data.corpus import Corpus, load_corpus
from .data.files import user_path
from .models import SHIPPED
from .models import SHIPPED_FOLDER as SHIPPED_FOLDER
from .models.counting import AddK, CountingModel, KneserNey
from .models.huggingface import load_transformer
from .scoring.comparing import Comparison, compare_passages
from .scoring.model import LanguageModel, check_model
from .scoring.passages import held_out, read_passage
from .scoring.windows import SlidingWindow, windowed
from .training.runs import Run, open_run

COUNTING = ("uniform", "unigram", "kn2", "kn3", "kn4", "kn5")
HUGGING_FACE = "hf:"


def load_model(name: str | Path, corpus: str | Path | Corpus = "ptb", device: str = "auto") -> LanguageModel:
    """Load a run folder, a shipped model, a counting model (fitted to `corpus`), or "hf:" and a model's name."""
    if run := find_run(name):
        return run.load_model(device)
    if isinstance(name, str) and name.startswith(HUGGING_FACE):
        return load_transformer(name.removeprefix(HUGGING_FACE), device)
    corpus = corpus if isinstance(corpus, Corpus) else load_corpus(corpus)
    if name == "uniform":
        return CountingModel(corpus)
    return AddK(corpus, order=1) if name == "unigram" else KneserNey(corpus, order=int(str(name)[-1]))


def find_run(name: str | Path) -> Run | None:
    """The run that `name` stands for, or None for a model that is no run. A name wins over a folder so called."""
    if name in COUNTING or (isinstance(name, str) and name.startswith(HUGGING_FACE)):
        return None
    if name not in SHIPPED and not user_path(name).exists():
        choices = ", ".join([*SHIPPED, *COUNTING, f"{HUGGING_FACE}NAME"])
        raise ValueError(f"there is no model {str(name)!r}: give a run folder, or one of {choices}")
    return open_run(name)


def compare(
    models: Sequence[str | Path] | Mapping[str, LanguageModel],
    text: str | None = None,
    *,
    corpus: str | Path | None = None,
    split: str = "test",
    lines: bool | None = None,
    context: int | None = None,
    stride: int | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    progress: bool = False,
) -> Comparison:
    """Score `models`, a list of names or a dict of loaded ones, on `text` or else on a split of `corpus`."""
    if isinstance(models, str) or len(set(models)) < 2:
        raise ValueError("give at least two different models: a list of names, or a dict from labels to models")
    if not isinstance(text, str) and (text is not None or corpus is None):
        raise ValueError("give a text or a corpus to compare the models on")
    if isinstance(corpus, Corpus):
        raise ValueError("give the corpus by its name or path: each model reads it in its own vocabulary")
    if not isinstance(models, Mapping):
        if not all(isinstance(name, str | Path) for name in models):
            raise ValueError("loaded models need labels: give a dict from labels to models")
        for name in models:
            find_run(name)  # so that a mistyped name is refused before anything slow is loaded
        counted = load_corpus(corpus or "ptb", encoding=encoding) if set(models) & set(COUNTING) else "ptb"
        models = {str(name): load_model(name, counted, device) for name in models}
    has_windows = any(isinstance(model, SlidingWindow) for model in models.values())
    readers, passages = {}, {}
    for name, model in models.items():
        check_model(model)
        keeps_its_stream = has_windows and context is None and not isinstance(model, SlidingWindow)
        readers[name] = model if keeps_its_stream else windowed(model, context, stride)
        if text is None:
            passages[name] = held_out(model.vocab, corpus or "ptb", split, encoding)
        else:
            passages[name] = read_passage(model.vocab, text, lines)
    return compare_passages(readers, passages, progress)
