"""The one evaluator. Every model answers the same question: the log-probability of each token of a sequence."""

import math
import warnings
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from tqdm import tqdm

from ..metrics import to_perplexity
from .model import LanguageModel, check_model
from .passages import Passage, read_passage
from .windows import SlidingWindow, windowed

QUIET_SECONDS = 2  # a shorter job shows no progress


@dataclass(frozen=True)
class Score:
    cross_entropy: float  # nats per token
    tokens: int
    unknown: int  # how many of the tokens were scored as <unk>
    bytes: int | None = field(default=None, compare=False)  # of the text in UTF-8, if a text was given
    flaw: str | None = field(default=None, compare=False)  # why it has no bits per byte
    context: int | None = field(default=None, compare=False)  # None if the text was read as one stream
    stride: int | None = field(default=None, compare=False)
    known_perplexity: float | None = field(default=None, compare=False)  # of the tokens that were not <unk>, if any

    @property
    def perplexity(self) -> float:
        return to_perplexity(self.cross_entropy)

    def bits_per_byte(self, byte_count: int | None = None) -> float | None:
        """The whole text's surprisal in bits, over its size. None if the model did not predict the text's own bytes.

        Given a `byte_count`, it always divides by that, and warns if the result means nothing.
        """
        if byte_count is None:
            return None if self.flaw or not self.bytes else self.bits_per_byte(self.bytes)
        if self.unknown or (self.flaw and self.bytes):
            cause = f"{self.unknown:,} unknown words were scored as <unk>" if self.unknown else self.flaw
            warnings.warn(f"these bits per byte flatter the model: {cause}", stacklevel=2)
        return self.cross_entropy * self.tokens / math.log(2) / byte_count

    def as_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("perplexity", "cross_entropy", "tokens", "unknown")}

    def report(self) -> dict[str, float | None]:
        """`as_dict`, and how the text was read."""
        reading = {"context": self.context, "stride": self.stride}
        size = {"bytes": self.bytes, "bits_per_byte": self.bits_per_byte()}
        return {"known_perplexity": self.known_perplexity, **self.as_dict(), **size, **reading}


def log_probs(model: LanguageModel, text: str | Tensor, lines: bool | None = None) -> Tensor:
    """The natural log-probability of each token, in order. `text` is ordinary text, or a 1-D tensor of ids."""
    check_model(model)
    return score_passage(model, read_passage(model.vocab, text, lines))


def evaluate(
    model: LanguageModel,
    text: str | Tensor | Passage,
    columns: int = 1,
    *,
    lines: bool | None = None,
    context: int | None = None,
    stride: int | None = None,
    progress: bool = False,
) -> Score:
    """Score every token once. More `columns` are quicker, but each starts with no context: report with one."""
    check_model(model)
    model, passage = windowed(model, context, stride), read_passage(model.vocab, text, lines)
    return summarize(model, passage, [score_passage(model, passage, columns, progress)])


def score_passage(model: LanguageModel, passage: Passage, columns: int = 1, progress: bool = False) -> Tensor:
    """The log-probability of each token, in the text's order."""
    bar = tqdm(
        total=len(passage.ids), unit=" tokens", delay=QUIET_SECONDS, mininterval=1, leave=False, disable=not progress
    )
    scored = array("d")  # small tensors, kept between the large ones that come and go, would fragment the heap
    with bar:
        for block in model.score(passage.ids, columns):
            bar.update(block.numel())
            scored.extend(block.flatten().tolist())
    rows = torch.frombuffer(scored, dtype=torch.float64).view(-1, block.shape[1])
    return rows.T.flatten()[: len(passage.ids)]  # column after column, without the padding at the end


def summarize(model: LanguageModel, passage: Passage, blocks: Iterable[Tensor]) -> Score:
    surprisals = -torch.cat(list(blocks)).numpy()
    known = surprisals[passage.ids.numpy()[-len(surprisals) :] != passage.vocab.unk]
    size = None if passage.text is None else len(passage.text.encode(errors="replace"))
    flaw = passage.flaw() if len(surprisals) == len(passage.ids) else "its first token was not scored"
    context, stride = (model.context, model.stride) if isinstance(model, SlidingWindow) else (None, None)
    cross_entropy = 0.0 + float(surprisals.mean())
    known_perplexity = to_perplexity(known.mean()) if len(known) else None
    return Score(cross_entropy, len(surprisals), passage.unknown, size, flaw, context, stride, known_perplexity)


def to_ids(model: LanguageModel, text: str | Tensor) -> Tensor:
    check_model(model)
    return read_passage(model.vocab, text).ids
