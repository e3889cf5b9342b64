"""Whatever is done to a file, its reader gives something usable or names the file and the cause."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastdbm import problems
from stress.uses import USES

SAMPLES = Path(__file__).with_name("samples")
ODD_WORDS = st.sampled_from(
    [
        b"",
        b"0",
        b"-1",
        b"2",
        b"1e308",
        b"1e999",
        b"nan",
        b"0.5",
        b"9" * 25,
        b"\n",
        b"\xff",
        b"p",
        b":",
    ]
)


@st.composite
def edited(draw, name):
    pieces = re.split(rb"(\s+)", (SAMPLES / name).read_bytes())
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.integers(0, len(pieces) - 1))
        pieces[place] = draw(ODD_WORDS | st.sampled_from(pieces) | st.binary(max_size=3))
    return b"".join(pieces[: draw(st.none() | st.integers(0, len(pieces)))])


@pytest.mark.parametrize("name", USES)
@settings(max_examples=120)
@given(data=st.data())
def test_an_edited_file_is_usable_or_refused_by_name(name, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data.draw(edited(name)))
    try:
        USES[name](path)
    except problems.FormatError as refusal:
        assert str(refusal).startswith(str(path))


def test_weights_whose_sum_would_overflow_are_refused(tmp_path):
    (path := tmp_path / "graph").write_text("3 2\n1 2 1e308\n2 3 1e308\n")
    with pytest.raises(problems.FormatError, match="scale them down"):
        problems.read(path, "maxcut")
