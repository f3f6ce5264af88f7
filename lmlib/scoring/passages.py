"""A text as one model reads it, and whether that reading is the text itself."""

from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from torch import Tensor

from ..data.corpus import load_corpus, read_corpus
from ..data.files import as_saved_on_unix
from ..data.pieces import PieceVocabulary
from ..data.sources import SPLITS
from ..data.vocabulary import Vocabulary
from ..metrics import as_ids, as_tensor, check_ids


@dataclass(frozen=True)
class Passage:
    """`ids` in `vocab`, and the `text` that they were read from, if that is known."""

    vocab: Vocabulary
    ids: Tensor
    text: str | None = None

    def __post_init__(self) -> None:
        if self.ids.ndim != 1:
            raise ValueError(f"ids must be one sequence, not of shape {tuple(self.ids.shape)}")
        if len(self.ids) == 0:
            raise ValueError("there is nothing to score: the text has no words")
        check_ids(self.ids, len(self.vocab), "ids")

    @property
    def unknown(self) -> int:
        return int((self.ids == self.vocab.unk).count_nonzero())

    def flaw(self) -> str | None:
        """Why the ids' probability is not the probability of the text's bytes, if it is not."""
        if self.unknown:
            return f"it cannot spell {self.unknown:,} of the text's words"
        if self.text is None:
            return "it was given tokens, and not a text (a corpus of one file is split by its words)"
        spelled = self.vocab.join(self.vocab.decode(self.ids))
        if spelled in (self.text, self.text + "\n"):  # a word model always pays for a last line break
            return None
        place = next(index for index, (a, b) in enumerate(zip_longest(spelled, self.text)) if a != b)
        start = max(place - 8, 0)
        return f"it altered the text, reading {self.text[start : place + 12]!r} as {spelled[start : place + 12]!r}"


def read_passage(vocab: Vocabulary, text: str | Tensor | Passage, lines: bool | None = None) -> Passage:
    if isinstance(text, Passage):
        return text
    if not isinstance(text, str):
        return Passage(vocab, as_ids(as_tensor(text, "ids"), "ids").cpu())
    ids = vocab.encode(vocab.tokens(text, lines=lines))
    return Passage(vocab, ids, as_saved_on_unix(text))


def held_out(vocab: Vocabulary, corpus: str | Path, split: str = "test", encoding: str = "utf-8") -> Passage:
    """A corpus's split. Only `vocab` decides what is unknown: the corpus's training text has no say."""
    if split not in ("valid", "test"):
        raise ValueError(f"split must be valid or test, not {split!r}")
    if isinstance(vocab, PieceVocabulary):
        text = read_corpus(corpus, encoding).splits()[SPLITS.index(split)]
        return Passage(vocab, vocab.encode_exactly(text), text)
    loaded = load_corpus(corpus, encoding=encoding, vocab=vocab)
    return Passage(vocab, getattr(loaded, split), loaded.written.get(split))
