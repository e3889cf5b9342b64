"""Figures that need no display and leave pyplot's global state alone."""

import copy
import gzip
import io
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, cast

from fastdbm._io.files import Kind, check_export, exporting, head
from fastdbm.trials._text import shortened, text_of

if TYPE_CHECKING:
    from matplotlib.animation import Animation
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f5fa8", "#e08a2e", "#8d99a6"  # colour-blind readers tell these apart
RED = "#c0392b"  # for failures
_MAX_LABELS = 40  # along one axis; more would cover each other

# A picture's metadata hold this, so that a later one may replace it, and never a user's own.
_MARK = b"Drawn by fastdbm"
_MAX_PICTURE_BYTES = 2**28  # searched for the mark, which a PDF has at its end
_MARKING: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": _MARK.decode()}},
    **{
        format: {"metadata": {"Creator": _MARK.decode()}}
        for format in ("pdf", "svg", "svgz", "ps", "eps")
    },
    **{format: {"pil_kwargs": {"comment": _MARK}} for format in ("jpg", "jpeg", "gif")},
    **{format: {"pil_kwargs": {"software": _MARK.decode()}} for format in ("tif", "tiff")},
    **{format: {"pil_kwargs": {"xmp": _MARK}} for format in ("webp", "avif")},
}


def new_figure(width: float, height: float) -> "Figure":
    try:
        from matplotlib.figure import Figure
    except ModuleNotFoundError:
        raise ImportError("plots need matplotlib: pip install matplotlib") from None
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def check_picture_path(path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Refuse, before a long run, a path that its picture could not be saved to."""
    path, figure = Path(path), new_figure(1, 1)
    suffixes = [f".{kind}" for kind in figure.canvas.get_supported_filetypes()]
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: a picture's name must end in one of {', '.join(suffixes)}")
    check_export(path, PICTURE, overwrite)
    figure.text(0, 0, "a")  # .pgf needs LaTeX to measure text
    _rendered(figure, path)


def save_picture(figure: "Figure", path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Export it in the format that its name ends in."""
    content = _rendered(figure, Path(path))
    with exporting(path, PICTURE, overwrite) as file:
        file.write(content)


def save_gif(animation: "Animation", path: Path, overwrite: bool = False) -> None:
    with TemporaryDirectory() as folder:  # matplotlib saves an animation only under a name
        animation.save(draft := Path(folder, "animation.gif"), writer="pillow", dpi=80)
        frames = draft.read_bytes().removesuffix(b";")  # which ends a GIF
    comment = b"!\xfe%c%b\0" % (len(_MARK), _MARK)
    with exporting(path, PICTURE, overwrite) as file:
        file.write(frames + comment + b";")


def _rendered(figure: "Figure", path: Path) -> bytes:
    format, content = path.suffix[1:].lower(), io.BytesIO()
    try:
        figure.savefig(content, format=format, **copy.deepcopy(_MARKING.get(format, {})))
    except (RuntimeError, KeyError) as error:  # a program or a codec is missing
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{path}: .{format} cannot be drawn here ({cause})") from error
    return content.getvalue() + (b"%% %b\n" % _MARK if format == "pgf" else b"")


def _has_the_mark(path: Path) -> bool:
    if path.suffix.lower() != ".svgz":
        return _MARK in head(path, _MAX_PICTURE_BYTES)
    with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(path) as file:
        return _MARK in file.read(_MAX_PICTURE_BYTES)
    return False


PICTURE = Kind("a picture that fastdbm drew", _has_the_mark)


def as_text(label: str) -> str:
    """The label with its dollar signs escaped, or matplotlib would read it as mathematics."""
    return label.replace("$", r"\$")


def as_label(name: object, length: int = 30) -> str:
    """A user's name or option as one short line of plain text."""
    text = shortened(text_of(name), length)
    return as_text("".join(letter if letter.isprintable() else " " for letter in text))


def lighten(ax: "Axes", grid: Literal["x", "y", "both"]) -> None:
    """Swap the frame for a faint grid."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY)
    ax.grid(axis=grid, color="0.92")
    ax.set_axisbelow(True)


def axes_or_new(ax: "Axes | None", width: float = 6, height: float = 4) -> tuple["Figure", "Axes"]:
    if ax is None:
        figure = new_figure(width, height)
        return figure, figure.add_subplot()
    return cast("Figure", ax.get_figure(root=True)), ax


def labelled_places(n_bits: int) -> range:
    return range(0, n_bits, -(-n_bits // _MAX_LABELS))


def label_bits(axis: "Axis", order: Sequence[int]) -> None:
    places = labelled_places(len(order))
    axis.set_ticks(places, [str(order[place]) for place in places], fontsize=6)
    axis.set_label_text("bit")
