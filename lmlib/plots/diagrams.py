"""Drawings that hold no data."""

from itertools import pairwise

from .style import BLUE, INK, ORANGE, Picture, house_style

MEMORY, GATES, INPUTS = 3.6, 1.2, 0.3  # the heights of the three rows


@house_style()
def lstm_cell() -> Picture:
    picture = Picture("one step of an LSTM: its memory, three gates and a candidate", 8, 3.7)
    ax = picture.subplots()
    ax.set(xlim=(-1.5, 11.3), ylim=(-0.2, 4.4), aspect=1)
    ax.set_axis_off()

    def path(*points: tuple[float, float], colour: str = INK, width: float = 1.2, gap: float = 11) -> None:
        """A line through the points, with an arrowhead that stops `gap` points short of the last."""
        for start, end in pairwise(points):
            is_last = end == points[-1]
            style = {"arrowstyle": "-|>" if is_last else "-", "color": colour, "linewidth": width}
            ax.annotate("", end, start, arrowprops={**style, "shrinkA": 0, "shrinkB": gap if is_last else 0})

    def node(x: float, y: float, text: str, shape: str = "circle", colour: str = "white") -> None:
        box = {"boxstyle": f"{shape},pad=0.3", "facecolor": colour, "edgecolor": INK}
        ax.text(x, y, text, ha="center", va="center", bbox=box, zorder=4)

    for start, end in pairwise([0, 1.5, 4.3, 10]):
        path((start, MEMORY), (end, MEMORY), colour=ORANGE, width=3, gap=0 if end == 10 else 11)
    ax.plot([0, 7.1], [INPUTS, INPUTS], color=BLUE, linewidth=1.2)
    for x, name in ((1.5, "f: keep"), (3.0, "i: let in"), (4.9, "g: candidate"), (7.1, "o: show")):
        path((x, INPUTS), (x, GATES), colour=BLUE)
        node(x, GATES, name, "round", "#EEEEEE" if name.startswith("g") else "#CFE5F3")
    path((1.5, GATES), (1.5, MEMORY))
    path((3.0, GATES), (3.0, 2.4), (4.3, 2.4))
    path((4.9, GATES), (4.9, 1.8), (4.3, 1.8), (4.3, 2.4))
    path((4.3, 2.4), (4.3, MEMORY))
    path((7.1, GATES), (8.7, GATES))
    path((8.7, MEMORY), (8.7, 2.4))
    path((8.7, 2.4), (8.7, GATES))
    path((8.7, GATES), (10, GATES), colour=BLUE, gap=0)
    for x, y, sign in ((1.5, MEMORY, "×"), (4.3, MEMORY, "+"), (4.3, 2.4, "×"), (8.7, GATES, "×")):
        node(x, y, sign)
    node(8.7, 2.4, "tanh", "round")
    ax.text(-0.15, MEMORY, "memory m", ha="right", va="center")
    ax.text(-0.15, INPUTS, "output h,\nand input x", ha="right", va="center")
    ax.text(10.15, MEMORY, "new m", va="center")
    ax.text(10.15, GATES, "new h", va="center")
    ax.text(5, MEMORY + 0.5, "along this line the memory meets no matrix, and no tanh", ha="center", fontsize=9)
    return picture
