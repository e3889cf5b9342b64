import numpy as np
import pandas as pd
import pytest

import fastdbm
from fastdbm import Choice, Optimizer, Real, Space, When, maximize

NAMES = [f"L{i}" for i in range(80)]
RNG = np.random.default_rng(0)
TRAITS = RNG.normal(size=(80, 2))
CLEAN = pd.DataFrame(TRAITS @ RNG.normal(size=(2, 30)), NAMES)
MERIT = dict(zip(NAMES, -np.square(TRAITS - 0.7).sum(axis=1), strict=True))


def evaluations(variable, seed):
    options = {"target": max(MERIT.values()), "max_evaluations": 80, "seed": seed, "cache": True}
    return maximize(lambda p: MERIT[p["ligand"]], {"ligand": variable}, **options).nfev


def next_points(given):
    optimizer = Optimizer(given if isinstance(given, Space) else {"ligand": given}, seed=0)
    optimizer.tell([{"ligand": name} for name in NAMES[:10]], [MERIT[name] for name in NAMES[:10]])
    return optimizer.suggest(2)


def test_descriptors_lead_to_options_that_were_never_tried():
    messy = CLEAN.mask(np.random.default_rng(1).random(CLEAN.shape) < 0.1)
    messy = messy.assign(constant=1.0, empty=np.nan, smiles="CCO", odd=["n/a", 1e999] * 40)
    assert np.mean([evaluations(Choice(NAMES, descriptors=messy), s) for s in range(4)]) < 20


def test_every_form_of_descriptors_gives_the_same_points(tmp_path):
    frame = CLEAN.round(3)
    frame.to_csv(tmp_path / "ligands.csv")
    frame.rename_axis("name").add_prefix("d").to_csv(tmp_path / "de.csv", sep=";", decimal=",")
    (tmp_path / "lab.toml").write_text('ligand = { descriptors = "de.csv" }')
    more = pd.concat([frame[::-1], frame[:3].rename(index=str.lower) * 100])
    forms = (
        more,
        frame.to_numpy(),
        frame.to_dict("index"),
        dict(frame.T.items()),
        tmp_path / "de.csv",
    )
    expected = next_points(Choice(NAMES, descriptors=frame))
    assert [next_points(Choice(NAMES, descriptors=form)) for form in forms] == [expected] * 5
    assert next_points(Space.read(tmp_path / "lab.toml")) == expected


def test_it_is_stored_explained_and_may_be_a_condition(tmp_path):
    space = {
        "ligand": When({"metal": 2}, Choice(NAMES[:9], descriptors=CLEAN)),
        "metal": Choice([3, 1, 2]),
        "heat": Real(0, 1),
    }

    def crop(p):
        return MERIT.get(p.get("ligand"), -9) - p["heat"] / 10

    result = maximize(crop, space, max_evaluations=30, seed=0, checkpoint=tmp_path / "run")
    assert result.params["ligand"] == max(NAMES[:9], key=MERIT.get)
    assert fastdbm.load(tmp_path / "run").params == result.params
    assert "ligand" in str(result.explain())
    with Optimizer.load(tmp_path / "run", max_evaluations=40) as optimizer:
        with pytest.warns(UserWarning, match="L70"):
            optimizer.tell([{"ligand": "L70", "metal": 2, "heat": 0.5}], [0.0])
        assert len(optimizer.suggest(2)) == 2


@pytest.mark.parametrize(
    ("descriptors", "message"),
    [
        (CLEAN[1:], "no descriptors for 'L0'"),
        (CLEAN.reset_index(), "their index must hold the options"),
        (pd.concat([CLEAN, CLEAN[:1]]), "two rows of descriptors for 'L0'"),
        (TRAITS[:5], "a row of descriptors for each option"),
        ({name: [1] * (1 + (name == "L3")) for name in NAMES}, "differ in length"),
        (dict.fromkeys(NAMES, "CCO"), "no number"),
    ],
)
def test_bad_descriptors_are_refused_by_the_variables_name(descriptors, message):
    with pytest.raises(ValueError, match=f"ligand.*{message}"):
        Space({"ligand": Choice(NAMES, descriptors=descriptors)})


@pytest.mark.parametrize("size", [2**20 + 1, 10**30])
def test_a_long_range_is_refused_before_it_is_listed(size):
    with pytest.raises(ValueError, match=r"seed.*over 1,048,576"):
        Space({"seed": Choice(range(size))})


@pytest.mark.parametrize("kind", [set, frozenset])
def test_options_in_no_fixed_order_are_refused(kind):
    with pytest.raises(TypeError, match="needs a list of options"):
        Space({"ligand": Choice(kind(NAMES))})
