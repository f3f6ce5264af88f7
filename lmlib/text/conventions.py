"""Cutting ordinary text into tokens, the way that a model's training corpus was cut."""

from collections.abc import Callable, Container, Iterable, Iterator

import regex

from ..core.corpus import EOS
from .cleaning import paragraphs, split_at_spaces

_WORD = r"[\p{L}\p{M}\p{N}\u200c\u200d]+"  # Python's own \w would cut a word at each combining mark
_NUMBER = r"\d+(?:[.,:/]\d+)*"  # 7, 1,000.5, 10:30, 3/4
_CLITIC = r"(?:n't|'(?:s|re|ve|m|ll|d))"  # the short ending of didn't, or of we're
_LINE = regex.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def tokenize(text: str, conventions: str, known: Container[str] = (), finished: bool = True) -> Iterator[str]:
    """Tokens, with <eos> after each paragraph (each sentence, for PTB). `known` decides what is an abbreviation."""
    is_open = False  # True if there has been a word since the last <eos>
    for paragraph in paragraphs(text):
        if is_open:
            yield EOS
        is_open = False
        for token in CONVENTIONS[conventions](paragraph, known):
            if is_open or token != EOS:
                yield token
            is_open = token != EOS
    if is_open and finished:
        yield EOS


def tokenize_lines(text: str, conventions: str, known: Container[str]) -> Iterator[str]:
    """Each line by itself. One that is already cut into known words, as a corpus's lines are, stays as it is."""
    for line in _LINE.finditer(text.removeprefix("\ufeff")):
        if not all(word in known and word != EOS for word in split_at_spaces(line[0])):
            yield from tokenize(line[0], conventions, known)
        elif line[0].strip() or conventions == "wikitext":  # WikiText is the only corpus whose blank lines count.
            yield from split_at_spaces(line[0])
            yield EOS


_FLAG = r"\p{Regional_Indicator}{1,2}"  # \X would find these too, but in quadratic time
_PLAIN_TOKEN = regex.compile(
    r"<unk>"
    r"|\d+(?:[.,]\d+)+"  # 1,000.5
    rf"|{_WORD}(?:['-]{_WORD})*"  # word, didn't, well-known
    rf"|{_FLAG}|\X"  # any other single sign, however many code points it takes
)


def _plain(paragraph: str, known: Container[str]) -> Iterator[str]:
    """Words and punctuation marks, for any language that puts spaces between words."""
    for chunk in split_at_spaces(paragraph):
        if chunk.isascii() and chunk.isalpha():  # Most chunks are one word, and this test is quicker than the pattern.
            yield chunk
        else:
            yield from (match[0] for match in _PLAIN_TOKEN.finditer(chunk))


def _spaces(paragraph: str, known: Container[str]) -> Iterator[str]:
    """For a corpus that came already cut: what it knows stays whole, and the rest is cut as plain text."""
    for chunk in split_at_spaces(paragraph):
        if chunk in known:
            yield chunk
        else:
            yield from _plain(chunk, known)


# The site's front page uses these patterns too, so they must be ones that JavaScript can read.
_PTB_TOKEN = regex.compile(
    r"(?P<same><unk>"  # what the corpus writes just as it stands:
    rf"|(?<!\S){_CLITIC}(?!\p{{L}})"  # an ending that is already split off, as in "did n't"
    r"|(?:us|hk|c|a)\$|\\\*(?:\\\*)?|[$#&]"  # currencies, the corpus's footnote marks, and the signs that it keeps
    r"|(?<=s ?)'(?!\p{L}))"  # the apostrophe of "investors'"
    rf"|(?P<number>{_NUMBER}(?!-?[\p{{L}}\p{{N}}])|%)"  # but not the start of "30-year" or "1980s"
    rf"|(?P<word>{_WORD}"
    r"(?:(?:['&-]|\\/"  # joined as in didn't, at&t, well-known and the corpus's and\/or,
    r"|(?<=\b\p{L})\.|(?<=\d)[.,](?=\d))"  # or as in u.s and 2.5-mile
    rf"{_WORD})*)(?P<dot>\.(?!\.))?"  # a dot after it is a full stop or an abbreviation's
    r"""|(?P<end>(?<!\.)[.!?](?=["')\]]*+(?: |$)))"""  # any other end of a sentence, but not "..."
)
_QUOTED = regex.compile(rf"(?<!\w)(?!{_CLITIC}\b)'(\w.{{0,300}}?)'(?!\w)", regex.DOTALL)  # a 'phrase' in single quotes
# After an abbreviation, as in "He left the U.S. It was late", only a word like these shows that a sentence has ended.
_OPENERS = "The|This|That|These|Those|There|It|Its|He|His|She|Her|We|Our|They|Their|You|I|But|And|In|On|At|If|When"
_NEW_SENTENCE = regex.compile(rf"(?<=\p{{L}}\.)(?<!\b(?:Mr|Mrs|Ms|Dr|vs|v|e\.g|i\.e)\.) (?=(?:{_OPENERS})[ ,'])")
_BEFORE_CLITIC = regex.compile(rf"(?<=.)(?={_CLITIC}$)")
_INITIALS = regex.compile(r"(\p{L}\.)+\p{L}")  # u.s, a.m
_STATES = ("mass", "ill", "wash", "ore")  # words, except after a comma, as in "Boston, Mass."


def _ptb(paragraph: str, known: Container[str]) -> Iterator[str]:
    """Lower case, N for numbers and %, split contractions, no punctuation, and a sentence a line."""
    text = _NEW_SENTENCE.sub("\n", paragraph).lower()
    for part in _QUOTED.sub(r"\1", text).split("\n"):  # unquoted, so that an apostrophe after an s is a possessive
        yield from _ptb_tokens(part, known)


def _ptb_tokens(text: str, known: Container[str]) -> Iterator[str]:
    for match in _PTB_TOKEN.finditer(text):
        word = match["word"]
        if word == match[0] and word.isalpha() and word not in ("n", "cannot"):  # Most words need no rule.
            yield word
            continue
        before = text[max(match.start() - 2, 0) : match.start()]
        after = text[match.end() : match.end() + 2]
        if match["same"]:
            yield match["same"]
        elif match["number"] or match[0] == "n":  # so that a line copied from the corpus reads as it did there
            yield "N"
        elif match["end"]:
            yield EOS
        elif match["dot"] and _is_abbreviation(word, before, after, known):
            # At the very end its dot is a full stop too, and the corpus takes those off.
            if after:
                yield word + "."
            else:
                yield word if word in known else word + "."
                yield EOS
        else:
            yield from _split_contraction(word)
            if match["dot"] and not after[:1].isalnum():
                yield EOS


def _split_contraction(word: str) -> list[str]:
    """didn't → did n't"""
    if word == "cannot":
        return ["can", "not"]
    return _BEFORE_CLITIC.sub(" ", word).split() if "'" in word else [word]


def _is_abbreviation(word: str, before: str, after: str, known: Container[str]) -> bool:
    if word.lower() == "no":  # as in "No. 1", which the corpus writes "no. N"
        return after[-1:].isdigit() or after == " n"
    if word in _STATES:
        return before == ", "
    is_initials = _INITIALS.fullmatch(word) is not None
    return word.lower() != "i" and (word + "." in known or is_initials)


_WIKITEXT_TOKEN = regex.compile(
    r"<unk>|@[-,.]@"  # the corpus's own marks
    r"|(?P<joint>(?<=[\p{L}\p{M}\p{N}])-(?=[\p{L}\p{N}])|(?<=\d)[.,](?=\d))"  # inside well-known or 1,000.5
    r"|\.{2,}"
    rf"|(?<=[\p{{L}}\p{{M}}\p{{N}}])'{_WORD}|(?<= )'(?:s|t|re|ve|m|ll|d)\b"  # the 't of wasn't, or of wasn 't
    rf"|(?P<word>(?:\p{{L}}{{1,2}}\.)+\p{{L}}(?=\.)|{_WORD})(?P<dot>\.(?![.\d]))?"  # U.S or a word, and any dot
    r"|[^ ]"  # any other sign
)


def _wikitext(paragraph: str, known: Container[str]) -> Iterator[str]:
    """Case kept, spaces around punctuation, a split before an apostrophe, and @-@, @,@ and @.@ inside words."""
    for match in _WIKITEXT_TOKEN.finditer(paragraph):
        word = match["word"]
        after = paragraph[match.end() : match.end() + 2]
        if match["joint"]:
            yield f"@{match['joint']}@"
        elif match["dot"] and not _is_abbreviation(word, "", after, known):
            yield from (word, ".")
        else:
            yield match[0]


CONVENTIONS: dict[str, Callable[[str, Container[str]], Iterable[str]]] = {
    "ptb": _ptb,
    "wikitext": _wikitext,
    "plain": _plain,
    "spaces": _spaces,
}
