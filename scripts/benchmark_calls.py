"""Time lmlib's other calls against plain code for the same job: python scripts/benchmark_calls.py [PART ...]

It prints lmlib's time over the plain code's, on a small and a large input, for "Other calls" in docs/speed.md.
All the parts take about four minutes on two cores, which must be doing nothing else.
"""

import math
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from benchmark import CPU, ratio, seconds_of
from tokenizers import ByteLevelBPETokenizer
from torch import Tensor

import lmlib
from lmlib.runs.devices import describe
from lmlib.text.sources import read_split

FOLDER = tempfile.TemporaryDirectory()
LEAST_SECONDS = 0.2  # A quick call is repeated for this long in each round.


class Case(NamedTuple):
    call: str
    size: str
    ours: Callable[[], object]
    plain: Callable[[], object]


@cache
def prose(characters: int) -> str:
    """Wikipedia's articles, with the punctuation put back as people type it. The PTB models have never read them."""
    text = read_split("wikitext-2", "train").replace("<unk>", "thing").replace("\n", "\n\n")
    text = re.sub(r" @(.)@ ", r"\1", text)
    return re.sub(r" ([.,;:!?)]|'s)", r"\1", text)[:characters]


@cache
def prose_file(characters: int) -> Path:
    path = Path(FOLDER.name) / f"{characters}.txt"
    path.write_text(prose(characters), encoding="utf-8")
    return path


def kilobytes(characters: int) -> str:
    return f"{characters / 1000:,g} KB"


def plain_words(text: str) -> list[int]:
    ids: dict[str, int] = {}
    return [ids.setdefault(word, len(ids)) for word in re.findall(r"\w+|[^\w\s]", text)]


def plain_pieces(text: str) -> list[int]:
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(text.splitlines(), vocab_size=4000, show_progress=False)
    return tokenizer.encode(text).ids


def plain_counts(ids: Tensor) -> list[Counter]:
    words = ids.tolist()
    return [Counter(zip(*(words[start:] for start in range(n)), strict=False)) for n in range(1, 6)]


@torch.no_grad()
def plain_score(model: Any, ids: Tensor) -> float:
    inputs = torch.cat([torch.tensor([model.vocab.eos]), ids[:-1]])
    total, state = 0.0, None
    for batch, targets in zip(inputs.split(700), ids.split(700), strict=True):
        logits, _, state = model(batch[:, None], state)
        total += F.cross_entropy(logits[:, 0], targets, reduction="sum").item()
    return total / len(ids)


@torch.no_grad()
def plain_features(model: Any, ids: Tensor) -> Tensor:
    return model.features(model.embedding(ids[:, None]), None)[0]


@torch.no_grad()
def plain_sample(model: Any, words: int) -> None:
    token, state = torch.tensor([[model.vocab.eos]]), None
    for _ in range(words):
        logits, _, state = model(token, state)
        token = torch.multinomial(logits[0].softmax(-1), 1)


def plain_top_p(logits: Tensor, top_p: float) -> Tensor:
    ranked, order = logits.softmax(-1).sort(descending=True)
    ranked[ranked.cumsum(-1) - ranked >= top_p] = 0
    return torch.zeros_like(ranked).scatter(-1, order, ranked / ranked.sum(-1, keepdim=True))


def plain_effective_vocabulary(probs: Tensor) -> Tensor:
    return torch.distributions.Categorical(probs).entropy().exp()


def score_each(score: Callable[[Any], object], items: list) -> list:
    return [score(item) for item in items]


def score_documents(model: lmlib.LanguageModel, documents: list[str]) -> list:
    return list(lmlib.evaluate(model, documents=documents))


def text() -> Iterator[Case]:
    kneser_ney = lmlib.load_model("kn5")
    for characters in (20_000, 5_000_000):
        size, path, content = kilobytes(characters), prose_file(characters), prose(characters)
        words, pieces = partial(plain_words, content), partial(plain_pieces, content)
        yield Case("load_corpus, in words", size, partial(lmlib.load_corpus, path), words)
        yield Case("load_corpus, in pieces", size, partial(lmlib.load_corpus, path, tokens="pieces"), pieces)
        corpus = lmlib.load_corpus(path)
        yield Case("KneserNey", size, partial(lmlib.KneserNey, corpus), partial(plain_counts, corpus.train))
        yield Case("evaluate, with kn5", size, partial(lmlib.evaluate, kneser_ney, content), words)


def networks() -> Iterator[Case]:
    model = lmlib.load_model("ptb-center", device="cpu")
    for characters in (200, 100_000):
        size, content = kilobytes(characters), prose(characters)
        ids = model.vocab.read(content)
        score = partial(plain_score, model, ids)
        yield Case("evaluate", size, partial(lmlib.evaluate, model, content), score)
        yield Case("log_probs", size, partial(lmlib.log_probs, model, content), score)
        yield Case("features", size, partial(lmlib.features, model, content), partial(plain_features, model, ids))
        both = partial(score_each, partial(plain_score, model), [ids, ids])
        yield Case("compare", size, partial(lmlib.compare, {"first": model, "second": model}, content), both)
    sentences = [sentence for sentence in re.split(r"(?<=\.) ", prose(200_000)) if len(sentence) > 20]
    for count in (10, 500):
        one_by_one = partial(score_each, partial(plain_score, model), score_each(model.vocab.read, sentences[:count]))
        yield Case("documents", f"{count} sentences", partial(score_documents, model, sentences[:count]), one_by_one)
        sample = partial(lmlib.generate, model, words=count, seed=1)
        yield Case("generate", f"{count} words", sample, partial(plain_sample, model, count))


def metrics() -> Iterator[Case]:
    torch.manual_seed(1)
    for rows in (1, 2000):
        size, logits, targets = f"{rows:,} × 10,000", torch.randn(rows, 10_000), torch.randint(10_000, (rows,))
        probs = logits.softmax(-1)
        pairs = {
            "perplexity": (partial(lmlib.perplexity, logits, targets), partial(F.cross_entropy, logits, targets)),
            "effective_vocabulary": (
                partial(lmlib.effective_vocabulary, probs),
                partial(plain_effective_vocabulary, probs),
            ),
            "sampling_distribution": (
                partial(lmlib.sampling_distribution, logits, top_p=0.9),
                partial(plain_top_p, logits, 0.9),
            ),
        }
        for call, (ours, plain) in pairs.items():
            yield Case(call, size, ours, plain)


def commands() -> Iterator[Case]:
    def python(*arguments: object) -> Callable[[], object]:
        return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)

    import_torch = python("-c", "import torch")
    path = prose_file(2000)
    for arguments in (["evaluate", "ptb-center"], ["evaluate", "kn5"], ["compare", "ptb-center", "kn5"]):
        command = python("-m", "lmlib", *arguments, "--text", path)
        yield Case(f"lmlib {' '.join(arguments)}", kilobytes(2000), command, import_torch)
    yield Case("lmlib generate ptb-center", "50 words", python("-m", "lmlib", "generate", "ptb-center"), import_torch)


def measure(case: Case) -> str:
    seconds = seconds_of(case.ours)
    repeats = math.ceil(LEAST_SECONDS / seconds)
    return f"{case.call:32}{case.size:>16}{ratio(case.ours, case.plain, 3, repeats):8.2f}"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (text, networks, metrics, commands)}
    warnings.filterwarnings("ignore", ".*repeat earlier passages")
    print(describe(CPU))
    for name in sys.argv[1:] or parts:
        for each in parts[name]():
            print(measure(each), flush=True)
