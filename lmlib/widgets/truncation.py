"""Notebook 10: what temperature, top-k and top-p leave of a real next-word distribution."""

import ipywidgets
import numpy as np
from matplotlib.patches import Rectangle

from ..metrics import effective_vocabulary
from ..plots.style import BLUE, GREY, INK, ORANGE, Picture, house_style, logarithmic, number
from ..scoring.generation import read_prompt, sampling_distribution, temper
from ..scoring.model import LanguageModel
from .controls import Stops
from .explorer import FigureExplorer, Numbers, control
from .next_word import MAX_PROMPT, TEMPERATURES

KS = (1, 2, 3, 5, 10, 20, 40, 100, 200, 500, 1000, 2000, 5000)
PS = (0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99, 1.0)
SHOWN = 12


class Truncation(FigureExplorer):
    @house_style()
    def __init__(self, model: LanguageModel, prompt: str, top_p: float = 0.9) -> None:
        self.model, size = model, len(model.vocab)
        self.prompt: str | None = None
        picture = Picture("the likeliest next words, and the share of probability up to each rank", 9, 3.7)
        picture.set_layout_engine("none")  # fixed margins, whatever words a prompt brings
        self.left, right = picture.add_axes((0.14, 0.14, 0.33, 0.74)), picture.add_axes((0.585, 0.14, 0.39, 0.74))
        rows = np.arange(min(SHOWN, size))
        self.before = self.left.barh(rows - 0.2, 1, 0.4, color=GREY, label="before the cut")
        self.after = self.left.barh(rows + 0.2, 1, 0.4, color=BLUE, label="after it")
        logarithmic(self.left.xaxis)
        self.left.set(xlim=(5e-5, 1), ylim=(len(rows) - 0.4, -0.6), xlabel="probability", ylabel="next word")
        self.kept = Rectangle((0.8, 0), 1, 1.02, facecolor="#CFE5F3", label="survivors")
        right.add_patch(self.kept)
        (self.share,) = right.plot([], [], color=INK, linewidth=1.6)
        self.width = right.axvline(1, color=ORANGE, label="effective vocabulary")
        logarithmic(right.xaxis)
        right.set(
            xlim=(0.8, 1.2 * size), ylim=(0, 1.02), xlabel="words, likeliest first", ylabel="their total probability"
        )
        for ax in (self.left, right):
            ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, columnspacing=1)
        self.ranks = np.unique(np.geomspace(1, size, 200).round().astype(int))

        def stops(name: str, values: list[float], value: float, between: type) -> Stops:
            options = [(number(each), each) for each in values]
            return control(Stops, name, 440, between=between, options=options, value=value)

        controls = {
            "prompt": control(ipywidgets.Text, "prompt", 440, value=prompt, continuous_update=False),
            "temperature": stops("temperature", list(TEMPERATURES), 1.0, float),
            "top_k": stops("top-k", [*(k for k in KS if k < size), size], size, int),
            "top_p": stops("top-p", sorted({*PS, top_p}), top_p, float),
        }
        super().__init__(controls, picture, [*self.before, *self.after, self.kept, self.share, self.width])

    def update(self, prompt: str, temperature: float, top_k: int, top_p: float) -> Numbers:
        if len(prompt) > MAX_PROMPT:
            return {"the prompt is too long": f"at most {MAX_PROMPT:,} characters"}
        if prompt != self.prompt:
            self.prompt, vocab = prompt, self.model.vocab
            self.logits, order = read_prompt(self.model, prompt)[1].cpu().sort(descending=True, stable=True)
            labels = [vocab.spell(word)[:12] for word in vocab.decode(order[:SHOWN])]
            self.left.set_yticks(range(len(labels)), labels)
            self.draw_background()
        before, after = temper(self.logits, temperature), sampling_distribution(self.logits, temperature, top_k, top_p)
        for bars, probs in ((self.before, before), (self.after, after)):
            for bar, p in zip(bars, probs[:SHOWN].tolist(), strict=True):
                bar.set_width(p)
        survivors, width = int(after.count_nonzero()), effective_vocabulary(before).item()
        nucleus = int(sampling_distribution(self.logits, temperature, top_p=top_p).count_nonzero())
        self.kept.set_width(survivors - 0.8)
        self.share.set_data(self.ranks, before.cumsum(0).numpy()[self.ranks - 1])
        self.width.set_xdata([width, width])
        return {
            "effective vocabulary": number(round(width, 1)),
            "size of the nucleus": f"{nucleus:,}",
            "words that survive": f"{survivors:,}",
            "their effective vocabulary": number(round(effective_vocabulary(after).item(), 1)),
        }
