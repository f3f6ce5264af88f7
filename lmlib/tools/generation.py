"""Sampling text from any model."""

import math
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from ..core.model import LanguageModel, check_model
from ..core.sampling import next_logits, sampling_distribution
from ..runs.precision import continuing_text
from .windows import MAX_CONTEXT, SlidingWindow

MAX_WORDS = 100_000
MAX_TOKENS_A_WORD = 20  # At a low temperature, a model may write nothing but <eos> for ever.
HALF_A_CHARACTER = "\ufffd"  # what a tokenizer writes for bytes that do not make a whole character


def generate(
    model: LanguageModel,
    prompt: str = "",
    words: int = 50,
    temperature: float = 1.0,
    seed: int | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    allow_unknown: bool = False,
) -> str:
    """The prompt as the model read it, then `words` more. An <eos> is a line break, and does not count as a word.

    A word of the prompt that the model does not know is shown as <unk>. It samples <unk> only with `allow_unknown`.
    """
    check_model(model)
    if not isinstance(words, Integral) or not 1 <= words <= MAX_WORDS:
        raise ValueError(f"words must be from 1 to {MAX_WORDS:,}, not {words}")
    generator = _seeded_generator(seed)
    model = _with_memory(model)
    vocab = model.vocab

    prompt_tokens, logits, state = read_prompt(model, prompt)
    prompt_tokens = vocab.decode(vocab.encode(prompt_tokens))
    sampled = []
    words_left = int(words)
    for _ in range(MAX_TOKENS_A_WORD * words_left):
        if not allow_unknown:
            logits = _without_unknown(logits, vocab.unk)
        probs = sampling_distribution(logits, temperature, top_k, top_p)
        token = torch.multinomial(probs, 1, generator=generator)
        if int(token) in vocab.end_of_text:
            break
        sampled += vocab.decode(token)
        if int(token) != vocab.eos:
            words_left -= 1
        if words_left == 0:
            break
        logits, state = _next_logits(model, token, state)

    text = vocab.join(prompt_tokens + sampled)
    prompt_end = len(vocab.join(prompt_tokens))
    return text[:prompt_end] + text[prompt_end:].rstrip(HALF_A_CHARACTER)


def read_prompt(model: LanguageModel, prompt: str) -> tuple[list[str], Tensor, object]:
    """The prompt's tokens, the logits for the token that comes next, and the model's state."""
    tokens = model.vocab.tokenize(prompt, finished=False)
    ids = torch.cat([torch.tensor([model.vocab.eos]), model.vocab.encode(tokens)])
    logits, state = _next_logits(_with_memory(model), ids, None)
    return tokens, logits, state


def _seeded_generator(seed: int | None) -> torch.Generator:
    generator = torch.Generator()
    if seed is None:
        generator.seed()
    elif isinstance(seed, Integral) and 0 <= seed < 2**64:
        generator.manual_seed(int(seed))
    else:
        raise ValueError(f"seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
    return generator


def _with_memory(model: LanguageModel) -> LanguageModel:
    """A model that carries no state has to read its latest tokens again for each new one."""
    if isinstance(model, SlidingWindow) or model.carries_state():
        return model
    return SlidingWindow(model, min(model.max_context or model.steps_at_once(1), MAX_CONTEXT))


def _next_logits(model: LanguageModel, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
    if isinstance(model, SlidingWindow):
        logits, state = model.continue_text(ids, state)
    else:
        with continuing_text(len(ids)):
            logits, state = next_logits(model, ids, state)
    return logits[: len(model.vocab)], state  # A pretrained model may have further logits, which are only padding.


def _without_unknown(logits: Tensor, unk: int) -> Tensor:
    """Give <unk> a probability of 0, unless no other token is possible. A vocabulary of pieces has an `unk` of -1."""
    if unk < 0:
        return logits
    others = logits.clone()
    others[unk] = -math.inf
    return others if others.isfinite().any() else logits
