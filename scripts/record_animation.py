"""Record the README's animation from the real widget: python scripts/record_animation.py"""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from lmlib.plots.style import GREY, INK, ORANGE, Picture, house_style
from lmlib.widgets import Flatness

GIF = Path(__file__).parents[1] / "docs" / "flatness.gif"
STEP, PAUSE = 70, 1400  # milliseconds


@house_style()
def draw_panel(widget: Flatness) -> np.ndarray:
    """The slider and the numbers, which in a notebook are the browser's to draw."""
    picture = Picture("the slider and the numbers", widget.picture.get_figwidth(), 0.75)
    picture.set_layout_engine("none")
    flatness = widget.controls["flatness"].value
    left, length, height = 0.095, 0.25, 0.42
    ax = picture.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()
    ax.text(left - 0.018, height, "flatness", ha="right", va="center", color=INK)
    ax.text(left + length + 0.018, height, f"{flatness:.2f}", va="center", color=INK)
    for end, colour in ((1, "#D5D5D5"), (flatness, ORANGE)):
        ax.plot([left, left + length * end], [height] * 2, color=colour, linewidth=4, solid_capstyle="round")
    ax.plot(left + length * flatness, height, "o", color="white", markeredgecolor=GREY, markersize=15)
    for x, label in ((0.44, "effective vocabulary"), (0.64, "perplexity on the text"), (0.86, "V")):
        ax.text(x, 0.62, label, color="#555555")
        ax.text(x, 0.22, widget.numbers[label], color=INK, fontsize=15, fontweight="bold")
    picture.agg.draw()
    return np.asarray(picture.agg.buffer_rgba())


def record(path: Path) -> None:
    widget, frames = Flatness(), []
    for step in range(51):
        widget.controls["flatness"].value = step / 50
        view = np.asarray(Image.open(io.BytesIO(widget.view.value)))
        frames.append(Image.fromarray(np.vstack([draw_panel(widget), view])).convert("RGB"))
    palette = frames[25].quantize(128, Image.Quantize.MAXCOVERAGE)  # one for all frames, so that no colour flickers
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    order = [
        *range(20, 50),
        *range(50, 0, -2),
        *range(20),
    ]  # from the notebook's start, for viewers that show one frame
    durations = [PAUSE if step == 50 else PAUSE // 2 if step in (0, 20) else STEP for step in order]
    first, *rest = (frames[step] for step in order)
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    record(GIF)
    print(f"{GIF.name}: {GIF.stat().st_size / 1000:.0f} kB")
