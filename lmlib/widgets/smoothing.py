"""Notebook 03: add-k smoothing, with a slider for k."""

import ipywidgets
import torch

from ..data.corpus import Corpus
from ..models.counting import AddK
from ..plots.charts import draw_level
from ..plots.style import BLUE, INK, ORANGE, Picture, house_style, logarithmic, number
from ..scoring.evaluation import evaluate, log_probs
from .explorer import FigureExplorer, Numbers, control

KS = [float(f"{digit}e{power}") for power in range(-6, 2) for digit in (1, 2, 5)] + [100.0]


class Smoothing(FigureExplorer):
    """Every k is scored beforehand on the validation text, by the one evaluator."""

    @house_style()
    def __init__(self, corpus: Corpus, k: float = 1.0) -> None:
        bigram = AddK(corpus)
        is_unseen = log_probs(bigram, corpus.valid) == -torch.inf
        scores = {value: log_probs(bigram.with_k(value), corpus.valid) for value in KS}
        self.perplexity = {value: each.mean().neg().exp().item() for value, each in scores.items()}
        self.parts = {
            value: [-each[~is_unseen].mean().item(), -each[is_unseen].mean().item()] for value, each in scores.items()
        }

        picture = Picture("an add-k bigram's validation perplexity against k", 9, 3.3)
        left, right = picture.subplots(1, 2, width_ratios=(1.7, 1))
        left.plot(KS, list(self.perplexity.values()), color=BLUE)
        (self.marker,) = left.plot(k, 1, "o", color=ORANGE, markersize=11, markeredgecolor=INK, clip_on=False)
        draw_level(left, "uniform", len(corpus.vocab))
        draw_level(left, "unigram", evaluate(AddK(corpus, order=1), corpus.valid).perplexity)
        logarithmic(left.xaxis)
        logarithmic(left.yaxis, (1, 2, 5))
        left.set_xticks([1e-6, 1e-4, 1e-2, 1, 100])
        left.set(
            xlabel="k",
            ylabel="validation perplexity",
            ylim=(0.7 * min(self.perplexity.values()), 1.3 * len(corpus.vocab)),
        )
        unseen = is_unseen.double().mean().item()
        labels = [f"seen in training\n({1 - unseen:.0%} of tokens)", f"never seen\n({unseen:.0%})"]
        self.bars = right.bar(range(2), 0, color=BLUE, tick_label=labels)
        right.set(xlabel="the token's bigram", ylabel="mean surprisal (nats)", ylim=(0, 22), yticks=range(0, 21, 5))
        options = [(f"{value:f}".rstrip("0").rstrip("."), value) for value in KS]
        slider = control(ipywidgets.SelectionSlider, "k", 560, options=options, value=k)
        super().__init__({"k": slider}, picture, [self.marker, *self.bars])

    def update(self, k: float) -> Numbers:
        self.marker.set_data([k], [self.perplexity[k]])
        for bar, height in zip(self.bars, self.parts[k], strict=True):
            bar.set_height(height)
        return {"k": f"{k:g}", "validation perplexity": number(round(self.perplexity[k], 1))}
