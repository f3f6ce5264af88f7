"""Figures about perplexity itself, for the first notebooks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .charts import draw_level
from .style import BLUE, GREEN, INK, RED, Picture, house_style, logarithmic


@house_style()
def surprisal_curve(tokens: Sequence[str], probs: Sequence[float]) -> Picture:
    """The curve −log q, with a point on it for each token."""
    picture = Picture("surprisal against probability, with a point for each token")
    ax = picture.subplots()
    grid = np.geomspace(min(q for q in [0.01, *probs] if q > 0), 1, 200)
    ax.plot(grid, -np.log(grid), color=RED)
    names: dict[float, list[str]] = {}  # tokens that share a point share a label
    for token, q in zip(tokens, probs, strict=True):
        names.setdefault(q, []).append(token)
    for q, group in names.items():
        label = ", ".join(dict.fromkeys(group))
        if q > 0:
            point, marker = (q, -math.log(q)), "o"
        else:  # An arrowhead at the top of the curve stands for a point that no axis could reach.
            point, marker = (q, -math.log(grid[0])), "^"
            label += " (infinite surprisal)"
        ax.plot(*point, marker, color=INK, markersize=6, clip_on=False)
        ax.annotate(label, point, (3, 7) if q > 0 else (10, -4), textcoords="offset points")
    ax.set(xlabel="probability given to the true token", ylabel="surprisal (nats)", xlim=(0, 1.02), ylim=(0, None))
    ax.set_title("The less probable the true token, the greater the surprisal")
    ax.grid(alpha=0.25)
    return picture


@house_style()
def excerpts(perplexities: Sequence[float], whole: float, length: int) -> Picture:
    """The perplexity of each excerpt of `length` tokens, against that of the `whole` text."""
    picture = Picture("the perplexity of each excerpt of a text, and of the whole text", 7.5, 3.2)
    ax = picture.subplots()
    ax.plot(range(1, len(perplexities) + 1), perplexities, "o", color=BLUE, markersize=5)
    draw_level(ax, f"whole text: {whole:.1f}", whole)
    ax.set(xlabel=f"excerpt (of {length:,} tokens each)", ylabel="perplexity", ylim=(0, None))
    ax.set_title(
        f"One model scores from {min(perplexities):,.0f} to {max(perplexities):,.0f}, depending on the excerpt"
    )
    return picture


@house_style()
def temperature_curves(temperatures: Sequence[float], perplexities: Any, effective: Any, size: int) -> Picture:
    """Perplexity and effective vocabulary against temperature, with the vocabulary's `size` as a dashed line."""
    picture = Picture("perplexity and effective vocabulary against temperature", 7.5, 3.8)
    ax = picture.subplots()
    coldest = int(np.argmin(temperatures))
    for label, values, colour in (("perplexity", perplexities, BLUE), ("effective vocabulary", effective, GREEN)):
        ax.plot(temperatures, values, "o-", color=colour, markersize=4)
        start = temperatures[coldest], values[coldest]  # the curves are farthest apart here
        offset = (8, 4) if colour == BLUE else (10, -4)
        ax.annotate(label, start, offset, textcoords="offset points", color=colour, fontweight="bold")
    draw_level(ax, f"V = {size:,}", size)
    logarithmic(ax.xaxis, (1, 2, 5))
    logarithmic(ax.yaxis)
    ax.set(xlabel="temperature τ (log scale)", ylabel="words (log scale)")
    ax.set_title("The two curves cross where perplexity is lowest")
    ax.grid(alpha=0.25)
    return picture
