"""`Space.from_table`."""

import numpy as np
import pandas as pd
import pytest

import fastdbm
from fastdbm import Optimizer, Space, minimize
from tests.optimize.helpers import every_method

pytestmark = pytest.mark.usefixtures("quick_bayes")


def catalog(n):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "name": [f"lot {i}" for i in range(n)],
            "metal": rng.choice(["Ni", "Co", "Fe"], n),
            "heat": rng.uniform(300, 900, n),
            "hours": rng.integers(1, 9, n),
            "dry": rng.random(n) < 0.5,
        }
    )


def loss(p):
    return abs(p["heat"] - 500) / 100 + (p["metal"] != "Co") + abs(p["hours"] - 3) / 2


def as_rows(points):
    return {tuple(point.values()) for point in points}


SMALL = catalog(200)


@every_method
def test_every_method_keeps_to_the_rows(method):
    options = {"method": method, "seed": 0, "max_evaluations": 30, "population_size": 12}
    tried = as_rows(t.params for t in minimize(loss, Space.from_table(SMALL), **options).trials)
    assert len(tried) > 12 and tried <= as_rows(SMALL.to_dict("records"))


def test_a_table_is_exhausted_with_each_row_run_once():
    rows = SMALL[:12].to_dict("records")
    result = minimize(loss, Space.from_table(rows + rows[:3]), max_evaluations=99)
    assert (result.nfev, result.stop_reason) == (12, "exhausted")
    assert result.params == min(rows, key=loss)


def test_a_large_table_is_searched_saved_and_explained(tmp_path):
    table, path = catalog(30_000), tmp_path / "run"
    space = Space.from_table(table)
    result = minimize(loss, space, seed=0, max_evaluations=50, checkpoint=path)
    assert result.fun < 0.1  # 50 random rows get there about once in fifteen runs
    assert fastdbm.load(path).params == result.params
    with Optimizer.load(path, max_evaluations=60) as optimizer:
        assert as_rows(optimizer.suggest(3)) <= as_rows(table.to_dict("records"))
    result.trials.to_csv(tmp_path / "t.csv")
    carried = Optimizer(space, sense="min", initial=tmp_path / "t.csv").result()
    assert carried.params == result.params
    assert next(iter(result.explain().importances)) in ("heat", "hours")
    result.to_html(tmp_path / "report.html")
    assert "30,000" in (tmp_path / "report.html").read_text()


def test_rules_and_allowed_leave_rows_out():
    space = Space.from_table(SMALL, lambda p: p["dry"], constraints="heat + 100 * hours <= 700")
    kept = SMALL.query("heat + 100 * hours <= 700")
    assert space.size == len(kept)
    assert as_rows(space.sample(500, seed=0)) == as_rows(kept[kept.dry].to_dict("records"))
    with pytest.raises(ValueError, match="'hours >= 9' cannot hold in any row"):
        Space.from_table(SMALL, constraints=["heat <= 800", "hours >= 9"])


def test_a_point_that_is_no_row_lies_outside_and_a_partial_one_is_looked_up():
    space, row = Space.from_table(SMALL), SMALL.iloc[7].to_dict()
    with pytest.warns(UserWarning, match="no row of the table"):
        Optimizer(space).tell(row | {"name": "lot 8"}, 1.0)
    assert minimize(loss, space, initial=[{"name": "lot 7"}], max_evaluations=1).params == row


@pytest.mark.parametrize(
    "text",
    [
        ",id,heat,n,dry,salt\n0,007,1.5,2,TRUE,NaCl\n1,008,2.25,3,FALSE,\n",
        "\ufeffid;heat;n;dry;salt\r\n007;1,5;2;WAHR;NaCl\r\n\r\n008; 2,25 ;3;FALSCH;",
    ],
)
def test_a_file_is_read_as_a_spreadsheet_saved_it(tmp_path, text):
    (tmp_path / "c.csv").write_bytes(text.encode())
    rows = as_rows(Space.from_table(tmp_path / "c.csv").sample(50, seed=0))
    assert repr(sorted(rows)) == repr(
        [("007", 1.5, 2, True, "NaCl"), ("008", 2.25, 3, False, None)]
    )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (SMALL[:0], "0 rows"),
        ({"a": [1, 1]}, "two rows that differ"),
        ({"a": [1, 2], "b": [1]}, "'b'.*1 rows"),
        (SMALL[["heat", "heat"]], "more than one column"),
        ({"a": [*range(5000), None]}, "row 5,001 has nothing"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, cause):
    with pytest.raises(ValueError, match=cause):
        Space.from_table(table)


def test_a_column_that_is_a_dict_is_not_read_as_its_keys():
    with pytest.raises(TypeError, match="'name' must be a list"):
        Space.from_table(SMALL.to_dict())


def test_an_outcome_is_left_out_or_its_other_spelling_is_named():
    table = {"metal": ["Ni", "Co"], "Yield": [3, 4]}
    assert [*Space.from_table(table, ignore=["Yield", "cost"]).sample()[0]] == ["metal"]
    with pytest.raises(ValueError, match=r"no column 'yield'.*has 'Yield'"):
        Space.from_table(table, ignore="yield")


def test_a_long_table_may_have_a_few_dates():
    days = pd.date_range("2020-01-01", periods=3)
    space = Space.from_table(pd.DataFrame({"day": days.repeat(2000), "lot": range(6000)}))
    assert all(p["day"] == days[p["lot"] // 2000] for p in space.sample(20, seed=0))
