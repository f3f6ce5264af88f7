"""`lmlib evaluate`, `compare` and `generate`."""

from argparse import BooleanOptionalAction
from typing import Any

from ..data.corpus import Corpus, load_corpus
from ..data.files import read_text
from ..hardware import choose_device
from ..loading import COUNTING, SHIPPED, compare, find_run, load_model
from ..scoring.evaluation import Score, evaluate
from ..scoring.generation import generate
from ..scoring.model import LanguageModel
from ..scoring.passages import held_out
from ..training.storage import to_json
from .common import add_command, add_device, note

MODELS = f"a run folder, {', '.join(SHIPPED + COUNTING)}, or hf:NAME"
UNUSED_CORPUS = "lmlib: note: --corpus is ignored here: only a counting model is fitted to it"


def run_evaluate(
    model: str,
    split: str | None,
    text: str | None,
    as_json: bool,
    lines: bool | None = None,
    context: int | None = None,
    stride: int | None = None,
    **source: Any,
) -> None:
    content = None if text is None else read_text(text, source["encoding"])
    loaded, corpus = open_model(model, needs_corpus=text is None, **source)
    if content is None:
        assert corpus is not None
        run = find_run(model)
        encoding = run.settings.encoding if run and source["corpus"] is None else source["encoding"]
        passage = held_out(loaded.vocab, corpus.name, split or "test", encoding)
    elif next(loaded.vocab.tokens(content, lines=False), None) is None:
        raise ValueError(f"{text} has no words to score")
    score = evaluate(loaded, content or passage, lines=lines, context=context, stride=stride, progress=True)
    print(to_json(score.report()) if as_json else describe_score(score))


def describe_score(score: Score) -> str:
    said = [f"perplexity {score.perplexity:.2f}, cross-entropy {score.cross_entropy:.4f} nats, {score.tokens:,} tokens"]
    if score.unknown:
        said.append(f"{score.unknown:,} of them are unknown words, scored as <unk>, which flatters the perplexity")
    if score.flaw:
        said.append(f"no bits per byte, because {score.flaw}")
    else:
        said.append(f"{score.bits_per_byte():.3f} bits per byte, over {score.bytes:,} bytes")
    said.append(f"context {score.context:,}, stride {score.stride:,}" if score.context else "read as one stream")
    return "\n".join(said)


def run_compare(models: list[str], split: str | None, text: str | None, as_json: bool, **options: Any) -> None:
    content = None if text is None else read_text(text, options["encoding"])
    if content and options["corpus"] and not set(models) & set(COUNTING):
        note(UNUSED_CORPUS)
    comparison = compare(models, content, split=split or "test", progress=True, **options)
    print(to_json(comparison.as_dict()) if as_json else comparison)


def run_generate(
    model: str,
    prompt: str,
    words: int,
    temperature: float,
    seed: int | None,
    top_k: int | None = None,
    top_p: float | None = None,
    **source: Any,
) -> None:
    print(generate(open_model(model, needs_corpus=False, **source)[0], prompt, words, temperature, seed, top_k, top_p))


def open_model(
    name: str, needs_corpus: bool, corpus: str | None, encoding: str, device: str
) -> tuple[LanguageModel, Corpus | None]:
    """The model, and the corpus that was named, or else the one that it was trained on."""
    choose_device(device)
    run = find_run(name)
    if not needs_corpus and name not in COUNTING:
        if corpus is not None:
            note(UNUSED_CORPUS)
        return load_model(name, device=device), None
    if run and corpus is None:
        loaded = run.load_corpus()
        if loaded.fingerprint() != run.corpus_fingerprint:
            raise ValueError(f"{loaded.name} has changed since this run: name it with --corpus to score it as it is")
    else:
        loaded = load_corpus("ptb" if corpus is None else corpus, None, encoding, run.vocab if run else None)
    return load_model(name, loaded, device), loaded


def add_commands(commands: Any) -> None:
    scoring = add_command(commands, "evaluate", run_evaluate, "score a model on a corpus or on your own text")
    comparing = add_command(
        commands, "compare", run_compare, "rank models on one text, by a measure that is fair to them all"
    )
    sampling = add_command(commands, "generate", run_generate, "sample text from a model")
    comparing.add_argument("models", metavar="MODEL", nargs="+", help=MODELS)
    for subparser in (scoring, sampling):
        subparser.add_argument("model", metavar="MODEL", help=MODELS)
    for subparser in (scoring, comparing, sampling):
        add_device(subparser)
        subparser.add_argument("--corpus", help="what is scored without --text, and what a counting model is fitted to")
        subparser.add_argument("--encoding", default="utf-8", help="of your own files (default utf-8)")
    for subparser in (scoring, comparing):
        scored = subparser.add_mutually_exclusive_group()
        scored.add_argument("--split", choices=("valid", "test"), help="default test")
        scored.add_argument("--text", metavar="FILE", help="a file of ordinary text")
        subparser.add_argument("--lines", action=BooleanOptionalAction, help="whether each line is a sentence or verse")
        subparser.add_argument("--context", type=int, metavar="N", help="read in windows of this many tokens")
        subparser.add_argument("--stride", type=int, metavar="N", help="from window to window (default: half of one)")
        subparser.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")
    sampling.add_argument("--prompt", default="", help="ordinary text to go on from")
    sampling.add_argument("--words", type=int, default=50, help="default 50")
    sampling.add_argument("--temperature", type=float, default=1.0, help="0 takes the likeliest word (default 1)")
    sampling.add_argument("--top-k", type=int, metavar="K", help="draw only from the K likeliest words")
    sampling.add_argument("--top-p", type=float, metavar="P", help="draw only from the likeliest, up to this share")
    sampling.add_argument("--seed", type=int, help="makes the sample repeatable")
