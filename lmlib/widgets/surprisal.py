"""Notebook 01: drag each token's probability."""

import math
from collections.abc import Sequence

import ipywidgets

from ..core.metrics import to_perplexity
from ..plots.style import INK, RED, Picture, house_style, number
from .explorer import FigureExplorer, Numbers, control

LOWEST_POWER = -6
DIGITS = ".3g"
PALE_RED = "#EEBF99"
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class TokenProbabilities(FigureExplorer):
    @house_style()
    def __init__(self, tokens: Sequence[str], probs: Sequence[float]) -> None:
        if not tokens or len(tokens) != len(probs) or not all(0 <= p <= 1 for p in probs):
            raise ValueError("give each token one probability, from 0 to 1")
        probs = [max(p, 10**LOWEST_POWER) for p in probs]  # A logarithmic slider cannot reach 0.
        picture = Picture("each token's surprisal, and their mean", 7.5, 2.9)
        ax = picture.subplots()
        self.bars = ax.bar(range(len(tokens)), 0, tick_label=list(tokens))
        self.mean = ax.axhline(0, color=INK, linestyle="--", linewidth=1.5, label="their mean: the cross-entropy L")
        ax.set(
            xlabel="the true token",
            ylabel="surprisal, −log q (nats)",
            ylim=(0, 14.5),
            yticks=range(0, 15, 2),
        )
        ax.legend(loc="lower right", bbox_to_anchor=(1, 0.98))
        # The browser rounds each starting value to a step, so a coarser one would show 0.9 as 0.899.
        scale = {"min": LOWEST_POWER, "max": 0, "step": 0.0001, "readout_format": DIGITS}
        labels = [f"q{str(t).translate(SUBSCRIPTS)}({token})" for t, token in enumerate(tokens, 1)]
        controls = {
            f"q{index}": control(ipywidgets.FloatLogSlider, label, 440, value=float(p), **scale)
            for index, (label, p) in enumerate(zip(labels, probs, strict=True))
        }
        super().__init__(controls, picture, [*self.bars, self.mean])

    def update(self, **probs: float) -> Numbers:
        shown = [float(format(p, DIGITS)) for p in probs.values()]  # so that working by hand gives the same figures
        surprisals = [abs(math.log(p)) for p in shown]
        total, worst = sum(surprisals), max(surprisals)
        for bar, surprisal in zip(self.bars, surprisals, strict=True):
            bar.set(height=surprisal, color=RED if surprisal == worst else PALE_RED)
        mean = total / len(surprisals)
        self.mean.set_ydata([mean, mean])
        return {
            "cross-entropy L": f"{mean:.3f} nats",
            "perplexity exp(L)": number(to_perplexity(mean)),
            "worst token's share of L": f"{worst / total:.0%}" if total else "none",
        }
