"""What the widgets share: controls, a row of numbers, a view, and a picture for readers with no kernel."""

import struct
import zlib
from collections.abc import Sequence
from html import escape
from textwrap import fill
from typing import Any

import anywidget
import ipywidgets
import numpy as np
from IPython import get_ipython
from matplotlib.artist import Artist

from ..plots.style import Picture, house_style
from ..plots.tables import NO_MATH
from .controls import SLIDERS, with_readout
from .controls import control as control

Numbers = dict[str, str]
LIVE_VIEW = "application/vnd.jupyter.widget-view+json"
LAST_SHOWN: dict[tuple[type, str], Any] = {}  # each cell's widget, by its class and its example


class Explorer:
    """A subclass writes `update`, which takes each control's value by name and returns the numbers to show.

    It may add to `notes`. To refuse the reader's input it raises ValueError, whose message then replaces the view.
    """

    needs_kernel = False  # whether its sliders are of no use without one, as on the static site
    example: str | None = None  # what the cell gave the reader to start from, in a widget where they type or play

    def __init__(self, controls: dict[str, Any], view: Any, panel: Sequence[Any] = ()) -> None:
        self.controls, self.view = controls, view
        self.notice, self.readout, self.is_updating = ipywidgets.HTML(), ipywidgets.HTML(), False
        panel = [
            with_readout(each, self.tell) if isinstance(each, SLIDERS) else each for each in panel or controls.values()
        ]
        wrapped = ipywidgets.Box(panel, layout={"flex_flow": "row wrap"})
        self.box = ipywidgets.VBox([wrapped, self.notice, self.readout, view], layout={"max_width": "920px"})
        for each in controls.values():
            each.observe(self.refresh, "value")  # unlike `interact`, this lets an exception be seen
        self.refresh()

    def update(self, *args: Any, **values: Any) -> Numbers:
        raise NotImplementedError

    def still(self) -> Picture:
        """The view as it stands, as a figure."""
        raise NotImplementedError

    def resume(self, earlier: Any) -> None:
        """Take over the reader's work from the widget that this cell showed when it last ran."""
        for name, box in self.controls.items():
            if isinstance(box, ipywidgets.Text | ipywidgets.Textarea) and box.value != earlier.controls[name].value:
                box.value = earlier.controls[name].value
                self.tell(f"This is the {name} that you last typed here, and not the one in the cell.")

    def refresh(self, change: Any = None) -> None:
        if self.is_updating:  # `update` has itself moved a control, and is about to draw the result
            return
        self.is_updating = True
        self.notes: list[str] = []
        try:
            self.numbers = self.update(**{name: each.value for name, each in self.controls.items()})
        except ValueError as error:
            self.refuse(error)
        else:
            self.show()
        finally:
            self.is_updating = False

    def refuse(self, error: ValueError) -> None:
        self.numbers, self.notes = {}, [str(error)]
        self.show()

    def tell(self, remark: str = "") -> None:
        """Show the notes, and one more remark until the next change."""
        style = "border-left:4px solid #E69F00;padding:.2em .6em;line-height:1.5"
        notes = (escape(note) for note in [*self.notes, remark] if note)
        self.notice.value = "".join(f'<div class="{NO_MATH}" style="{style}">{note}</div>' for note in notes)

    def show(self) -> None:
        self.tell()
        self.view.layout.display = None if self.numbers else "none"
        tile = "min-width:11.5em;line-height:1.3"  # wider than any number, so that nothing jumps
        tiles = "".join(
            f'<div style="{tile}"><div style="opacity:.75">{escape(label)}</div>'
            f'<b style="font-size:1.6em;font-variant-numeric:tabular-nums">{escape(value)}</b></div>'
            for label, value in self.numbers.items()
        )
        style = "display:flex;flex-wrap:wrap;gap:0 1em;margin:.4em"
        self.readout.value = f'<div class="lmlib-numbers {NO_MATH}" style="{style}">{tiles}</div>'

    def __repr__(self) -> str:
        return "   |   ".join(f"{label}: {value}" for label, value in self.numbers.items()) or " ".join(self.notes)

    @house_style()
    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.example is not None and get_ipython():
            if earlier := LAST_SHOWN.get((type(self), self.example)):
                self.resume(earlier)
            LAST_SHOWN[type(self), self.example] = self
        picture = self.still() if self.numbers else Picture("nothing to show", height=0.1)
        caption = picture.text(0.5, 1.02, fill(repr(self), 160), ha="center", va="bottom", weight="bold", size=9)
        data, metadata = picture._repr_mimebundle_()
        caption.remove()
        metadata["lmlib"] = {"needs_kernel": self.needs_kernel}  # by which saving and the site know our widgets
        for each in self.box.children[0].children:
            if isinstance(each, anywidget.AnyWidget) and (bundle := each._repr_mimebundle_()):
                metadata |= bundle[1]  # on Colab, this asks for its custom widget manager
        view = {"version_major": 2, "version_minor": 0, "model_id": self.box.model_id}  # in ipywidgets 7 and 8 alike
        return {LIVE_VIEW: view, **data, "text/plain": repr(self)}, metadata


class FigureExplorer(Explorer):
    """Its view is a figure whose axes are drawn once. Each change redraws only the `moving` artists over them."""

    def __init__(
        self, controls: dict[str, Any], picture: Picture, moving: Sequence[Artist], panel: Sequence[Any] = ()
    ) -> None:
        self.picture, self.moving = picture, moving
        for artist in moving:
            artist.set(animated=True, in_layout=False)
        self.draw_background()
        picture.set_layout_engine("none")  # from here on the axes never move
        width, height = picture.agg.get_width_height()
        layout = {"width": f"{width}px", "max_width": "100%", "height": "auto", "margin": "0"}
        super().__init__(controls, ipywidgets.Image(width=width, height=height, layout=layout), panel)

    @house_style()
    def draw_background(self) -> None:
        self.picture.agg.draw()
        self.background = self.picture.agg.copy_from_bbox(self.picture.bbox)

    def show(self) -> None:
        super().show()
        self.picture.agg.get_renderer().restore_region(self.background)
        for artist in self.moving:
            self.picture.draw_artist(artist)
        self.view.value = to_png(np.asarray(self.picture.agg.buffer_rgba()))

    def still(self) -> Picture:
        return self.picture


def to_png(rgba: np.ndarray) -> bytes:
    """Pillow tries filters on every row, which takes three times as long and makes a chart no smaller."""
    height, width, _ = rgba.shape
    rows = np.pad(rgba.reshape(height, -1), ((0, 0), (1, 0)))  # a leading 0 means that the row has no filter
    chunks = b"IHDR" + struct.pack(">IIBB3x", width, height, 8, 6), b"IDAT" + zlib.compress(rows.data, 1), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
