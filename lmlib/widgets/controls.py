"""Controls that do what a reader expects of them, where the stock ones do not."""

import math
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets

SLIDERS = (ipywidgets.IntSlider, ipywidgets.FloatSlider, ipywidgets.FloatLogSlider, ipywidgets.SelectionSlider)
IS_VERSION_7 = ipywidgets.__version__.startswith("7.")  # as on Colab


def control(kind: Any, description: str, width: int = 400, **options: Any) -> Any:
    style, layout = {"description_width": "100px"}, {"width": f"{width}px"}
    return kind(description=as_description(description), style=style, layout=layout, **options)


def as_description(text: str) -> str:
    return escape(text) if IS_VERSION_7 else text  # version 7 would take <eos> for HTML


class Stops(ipywidgets.SelectionSlider):
    """A slider over numbers. One that is typed between two stops becomes a stop, after `between` has rounded it."""

    def __init__(self, between: Callable[[float], float], **options: Any) -> None:
        super().__init__(**options)
        self.between = between


def with_readout(slider: Any, tell: Callable[[str], None]) -> Any:
    """A slider's own readout ignores or changes what is typed, in silence. This one takes it, or tells why not."""
    box = ipywidgets.Text(label_of(slider), continuous_update=False, layout={"width": "84px", "flex": "none"})
    box.add_class("lmlib-readout")
    ipywidgets.dlink((slider, "disabled"), (box, "disabled"))

    def show(change: Any = None) -> None:
        box.value = label_of(slider)

    def go(change: Any) -> None:
        if box.value != label_of(slider):
            tell(_move(slider, box.value))
            show()

    slider.observe(show, ["value", "label"])
    box.observe(go, "value")
    row = ipywidgets.HBox([slider, box], layout={"width": slider.layout.width})
    slider.readout, slider.layout.width, slider.layout.flex = False, "auto", "1"
    return row


def label_of(slider: Any) -> str:
    return (slider.label or "") if hasattr(slider, "label") else format(slider.value, slider.readout_format)


def stops_of(slider: Any) -> dict[Any, str]:
    """Each value of a selection slider, with its label."""
    return {value: label for label, value in (o if isinstance(o, tuple) else (str(o), o) for o in slider.options)}


def ends_of(slider: Any) -> tuple[float, float]:
    if isinstance(slider, ipywidgets.SelectionSlider):
        return min(stops_of(slider)), max(stops_of(slider))
    if isinstance(slider, ipywidgets.FloatLogSlider):
        return slider.base**slider.min, slider.base**slider.max
    return slider.min, slider.max


def _move(slider: Any, text: str) -> str:
    """Returns why the slider is not at what was typed, or nothing if it is."""
    typed, (low, high) = _read_number(text), ends_of(slider)
    if math.isnan(typed):
        return f"“{text.strip()[:40]}” is not a number."
    value = _nearest(slider, min(max(typed, low), high))
    if isinstance(slider, Stops) and value not in stops_of(slider):
        stops = stops_of(slider) | {value: _spell(value)}
        slider.options = [(stops[each], each) for each in sorted(stops)]
    slider.value = value
    if not low <= typed <= high:
        return f"This slider runs from {_spell(low)} to {_spell(high)}, so {_spell(typed)} became {_spell(value)}."
    return "" if value == typed else f"This slider has no stop at {_spell(typed)}. The nearest is {_spell(value)}."


def _nearest(slider: Any, value: float) -> float:
    if isinstance(slider, Stops):
        return slider.between(value)
    if isinstance(slider, ipywidgets.SelectionSlider):
        return min(stops_of(slider), key=lambda stop: abs(stop - value))
    if not isinstance(slider, ipywidgets.FloatLogSlider):
        value = round(value / slider.step) * slider.step
    return float(format(value, slider.readout_format))


def _read_number(text: str) -> float:
    """NaN if it is none. The comma of 10,000 only groups digits, and that of 0,5 is a decimal point."""
    text = "".join(text.split()).replace("∞", "inf").replace("−", "-")
    is_grouped = "." in text or (len(text.rpartition(",")[2]) == 3 and not text.startswith(("0", ",")))
    try:
        return float(text.replace(",", "" if is_grouped else "."))
    except ValueError:
        return math.nan


def _spell(value: float) -> str:
    return f"{value:,.10g}".replace("inf", "∞")
