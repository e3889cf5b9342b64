"""Figures as addresses that hold their own SVG."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from fastdbm.plot._figure import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, so it has every script's letters
    "svg.hashsalt": "fastdbm",  # the same run gives the same file
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
}


def picture(draw: Callable[["Axes"], object], width: float, height: float) -> str:
    """A data URL of the drawing, as SVG of that size in inches.

    It is meant for an `img`, in which nothing can run or be fetched.
    """
    from matplotlib import style

    svg = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, ax = axes_or_new(None, width, height)
        draw(ax)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
