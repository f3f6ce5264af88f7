"""A small table, as HTML in a notebook and as aligned text elsewhere."""

from collections.abc import Iterable, Sequence
from html import escape
from numbers import Integral
from typing import Any

NO_MATH = "tex2jax_ignore mathjax_ignore"  # HTML classes under which $x$ stays text


class Table:
    """Whole numbers get thousands separators, and other numbers `digits` decimals. Text stays text."""

    def __init__(self, header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 2) -> None:
        self.header = list(header)
        self.rows = [[_format(value, digits) for value in row] for row in rows]

    def __repr__(self) -> str:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            inside = "".join(f'<{tag} style="text-align:right">{escape(cell)}</{tag}>' for cell in cells)
            return f"<tr>{inside}</tr>"

        body = "".join(row(cells, "td") for cells in self.rows)
        return f'<table class="{NO_MATH}"><thead>{row(self.header, "th")}</thead><tbody>{body}</tbody></table>'

    def markdown(self) -> str:
        rows = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


def _format(value: Any, digits: int) -> str:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        text = f"{value + 0.0:,.{digits}f}" if abs(value) < 1e12 else f"{value:.2g}"
        return text.replace("inf", "∞")
    return f"{value:,}" if isinstance(value, Integral) else str(value)
