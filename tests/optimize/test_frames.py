"""What `tell` and an objective may pass in pandas' types."""

import pandas as pd
import pytest

import fastdbm
from fastdbm import Optimizer, Real, Space, Subset, When

SPACE = Space(
    {
        "kind": ["a", "b", None],
        "value": bool,
        "seconds": When({"value": True}, range(5)),
        "day": When({"kind": "a"}, list(pd.date_range("2020", periods=3))),
        "rate": Real(0, 1),
        "parts": Subset(["x", "y"]),
    }
)


def measures(p):
    return pd.Series({"gain": p["rate"], "kind": 1})


def story(trials):
    return [(trial.params, trial.measures) for trial in trials]


@pytest.mark.parametrize(
    "recast",
    [
        lambda frame: frame,
        pd.DataFrame.convert_dtypes,
        pd.DataFrame.infer_objects,  # an absent day is then NaT
        lambda frame: frame.astype({"kind": "category"}),
        lambda frame: [row for _, row in frame.iterrows()],
    ],
)
def test_a_table_of_trials_can_be_told_in_any_of_its_types(recast):
    options = {"measure": "gain", "method": "umda", "seed": 0}
    trials = fastdbm.maximize(measures, SPACE, max_evaluations=20, **options).trials
    frame, optimizer = trials.to_pandas(), Optimizer(SPACE, **options)
    assert {"params.value", "measures.kind", "trial.seconds"} < set(frame)
    outcomes = frame[["gain", "measures.kind"]].set_axis(["gain", "kind"], axis=1)
    optimizer.tell(recast(frame), outcomes)
    assert story(optimizer.result().trials) == story(trials)


def test_one_row_is_a_point_and_one_series_its_measures():
    optimizer = Optimizer(Space({"n": range(4), "rate": Real(0, 1)}), measure="gain")
    row = pd.DataFrame({"n": [2], "rate": [0.5], "gain": [7]}).iloc[0]
    optimizer.tell(row, row[["gain"]])
    assert story(optimizer.result().trials) == [({"n": 2, "rate": 0.5}, {"gain": 7})]


def test_a_column_of_bits_may_share_its_default_label_with_the_values():
    optimizer, frame = Optimizer(3), pd.DataFrame([[1, 0, 1], [0, 0, 1]])
    optimizer.tell(frame, pd.DataFrame([2, 1]))
    assert optimizer.result().x.tolist() == [1, 0, 1]


def test_a_repeated_column_is_named():
    with pytest.raises(ValueError, match="more than one column called 'n'"):
        Optimizer(Space({"n": range(4)})).tell(pd.DataFrame([[1, 2]], columns=["n", "n"]), [1])
