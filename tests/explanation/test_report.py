import base64
import getpass
import itertools
import math
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import fastdbm
from fastdbm import Real, Space, When
from fastdbm.report.failures import causes_of
from tests.explanation.helpers import noise, told

MARKUP = "<u>$\\frac$&温"
PLANE = Space({"a": Real(0, 1), "b": Real(0, 1)})
pytestmark = pytest.mark.filterwarnings("ignore:.*ranks last")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.rows, self.texts = set(), [], [], []
        self.feed(re.sub(r"<(style|title)>.*?</\1>", "", html, flags=re.DOTALL))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        self.start = len(self.texts) if tag in ("td", "th") else getattr(self, "start", 0)

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append("".join(self.texts[self.start :]).strip())

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(tmp_path):
    def written(result):
        result.to_html(tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return written


def failing(error, n=30, **options):
    def objective(p):
        raise ValueError(error(p))

    options |= {"max_evaluations": n, "method": "umda", "seed": 0, "on_error": "skip"}
    return fastdbm.maximize(objective, PLANE, **options)


@pytest.fixture(scope="module")
def marked_up():
    def objective(p):
        if p["a"] > 0.8:
            raise ValueError(MARKUP + "\udc80")
        return {MARKUP: p["a"] * (1 + 3 * (p[MARKUP] == MARKUP)), "cost": p["a"]}

    space = Space({MARKUP: [MARKUP, "\x01"], "a": Real(0, 1)})
    goals = {MARKUP: "max", "cost": "min"}
    options = {"max_evaluations": 50, "method": "umda", "seed": 0, "on_error": "skip"}
    return fastdbm.pareto(objective, space, goals, **options)


def test_a_report_has_every_part_and_names_stay_text(report, marked_up):
    page = report(marked_up)
    for part in "Best settings", "Progress", "The front", "Effects", "What mattered to cost":
        assert part in page.text
    assert f"{marked_up.n_failed} × the objective raised ValueError: {MARKUP}\\udc80" in page.text
    assert [f"{MARKUP} × a", "", f"{marked_up.explain().interactions[0][1]:.1%}"] in page.rows
    numbers = [int(row[0]) for row in page.rows[-50:]]
    assert sorted(numbers) == list(range(50))
    assert marked_up.trials[numbers[0]].value == marked_up.fun
    assert "u" not in page.tags
    assert all(address.startswith("data:") for address in page.addresses)
    pictures = [base64.b64decode(address.partition(",")[2]) for address in page.addresses[1:]]
    labels = [" ".join(ElementTree.fromstring(svg).itertext()) for svg in pictures]
    assert [MARKUP in text for text in labels] == [True] * 4 + [False]


def test_a_poor_fit_is_said_first_and_shows_no_shares(report):
    page = report(told(PLANE, noise(0), 40))
    assert page.text.index("fit is poor") < page.text.index("Best settings")
    assert "Importances" not in page.text


def test_missed_limits_are_the_headline(report):
    result = told(PLANE, lambda p: {"y": 1, "c": 5}, 3, measure="y", limits={"c": (None, 2)})
    page = report(result)
    assert page.text.startswith("No trial met the limits")
    assert "Nearest miss" in page.text
    assert "c 5 limit ≤ 2" in page.text
    assert "Too few trials" in page.text


def test_a_run_with_no_value_has_a_report(report):
    assert "30 × the objective raised ValueError: no" in report(failing(lambda p: "no")).text
    assert "Nothing was evaluated" in report(fastdbm.Optimizer(4, sense="max").result()).text


def test_causes_that_differ_in_numbers_are_joined_only_if_they_are_many():
    statuses = itertools.cycle([1, 139, 139])
    few = causes_of(failing(lambda p: f"status {next(statuses)}").trials)
    assert [(cause.n_trials, cause.first, cause.varies) for cause in few] == [
        (20, 1, False),
        (10, 0, False),
    ]
    many = causes_of(failing(lambda p: f"diverged at {p['a']}").trials)
    assert [(cause.n_trials, cause.first, cause.varies) for cause in many] == [(30, 0, True)]


def test_a_trial_that_only_lacks_a_measure_is_no_failure():
    outcomes = itertools.cycle([{"y": math.nan}, {"y": 1, "c": math.nan}, {"y": 1, "c": 1}])
    result = told(PLANE, lambda p: next(outcomes), 7, measure="y", limits={"c": (0, 2)})
    assert [(c.n_trials, c.text[-3:]) for c in causes_of(result.trials)] == [(3, "'y'")]


def test_long_and_wide_tables_are_cut(report, tmp_path):
    space = Space({f"v{i}": ['"' * 300, "<" * 300] for i in range(60)})
    page = report(told(space, lambda p: 0, 300))
    assert re.search(r"The best \d+ of 300; .* 20 columns are left out", page.text)
    assert (tmp_path / "report.html").stat().st_size < 2e6


def test_a_report_replaces_only_a_report_unless_told_to(tmp_path):
    result = told(PLANE, noise(0), 3, checkpoint=tmp_path / "run")
    (tmp_path / "mine.html").write_text("<!doctype html>\n<footer>made with fastdbm</footer>")
    for path in tmp_path / "run", tmp_path / "mine.html":
        before = path.read_bytes()
        with pytest.raises(ValueError, match="is not a report"):
            result.to_html(path)
        assert path.read_bytes() == before
    result.to_html(path, overwrite=True)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # as version 0.2 did on Windows
    path.chmod(0o600)
    mode = path.stat().st_mode
    failing(lambda p: "no", 1).to_html(path)
    assert "No trial gave a value" in path.read_text("utf-8")
    assert path.stat().st_mode == mode


def test_a_report_states_the_region_and_takes_a_measure_that_some_trials_lack(report):
    def objective(p):
        return {"y": p["a"]} | ({"logged": p["b"]} if p["a"] < 0.6 else {})

    result = told(PLANE, objective, 40, measure="y")
    assert "R² is 1.00 over the whole space" in report(result).text
    explanation = result.explain("logged")
    assert explanation.n_trials == sum(trial.params["a"] < 0.6 for trial in result.trials)
    assert explanation.importances["b"] > 0.95


def test_a_missing_package_is_named(monkeypatch, marked_up, tmp_path):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ImportError, match="pip install jinja2"):
        marked_up.to_html(tmp_path / "report.html")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_sorts_numbers_as_numbers_and_keeps_failures_last(tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # it hangs under AddressSanitizer
    values = iter([9, math.nan, -math.inf, 1e-7, 10, -2])
    path = tmp_path / "report.html"
    told(PLANE, lambda p: next(values), 6).to_html(path)
    with path.open("a") as file:
        file.write('<script>document.querySelectorAll(".sorts button")[1].click()</script>')
    flags = ["--headless", "--disable-background-networking", "--dump-dom"]
    flags += ["--no-sandbox"] * (getpass.getuser() == "root")  # who cannot start it otherwise
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", path.as_uri()]
    page = Page(subprocess.check_output(command, encoding="utf-8", timeout=120))
    assert [row[1] for row in page.rows[-6:]] == ["-inf", "-2", "1e-07", "9", "10", ""]


def test_a_notebook_shows_a_result_and_the_ends_of_its_trials(marked_up):
    result, trials = Page(marked_up._repr_html_()), Page(marked_up.trials._repr_html_())
    assert [MARKUP, MARKUP] in result.rows
    assert result.rows[-1][:3] == ["umda", "50", str(marked_up.n_failed)]
    assert trials.rows[0] == ["", MARKUP, "cost", MARKUP, "a", "seconds", "error"]
    assert [row[0] for row in trials.rows[1:]] == [
        *map(str, range(10)),
        "…",
        *map(str, range(40, 50)),
    ]
    assert "u" not in result.tags | trials.tags
    (marked_up._repr_html_() + marked_up.trials._repr_html_()).encode()  # as a kernel sends it


def test_a_notebook_tells_none_from_absent_and_shows_bits():
    optimizer = fastdbm.Optimizer(
        Space({"k": bool, "d": When({"k": True}, [None, 1])}), sense="max"
    )
    optimizer.tell([{"k": True, "d": None}, {"k": False}], [0.5, 1234567.0])
    rows = Page(optimizer.result().trials._repr_html_()).rows
    assert rows[1:] == [["0", "0.5", "True", "None"], ["1", "1234567", "False", ""]]
    result = fastdbm.maximize(np.sum, 5, target=5, method="umda", seed=0)
    assert ["x", "11111"] in Page(result._repr_html_()).rows
