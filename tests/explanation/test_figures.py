import numpy as np
import pytest

from fastdbm import Real, Space, plot
from tests.explanation.helpers import noise, told

MATH = r"$\frac$"
SPACE = Space({MATH: [MATH, "_b", "c"], "rate": Real(0.01, 1, log=True), "on": bool})


def measures(p):
    gain = 3 * (p[MATH] == "c") + np.log10(p["rate"]) * (1 + p["on"])
    return {MATH: gain, "cost": p["rate"] + (p[MATH] == "c"), "on": float(p["on"])}


@pytest.fixture(scope="module")
def result():
    return told(SPACE, measures, 60, sense={MATH: "max", "cost": "min"})


def bars(ax):
    labels = [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()]
    return dict(zip(labels, (bar.get_width() for bar in ax.patches), strict=True))


def test_bars_show_the_shares(result):
    explanation = result.explain()
    percents = {name: 100 * share for name, share in explanation.importances.items()}
    assert bars(plot.importances(result).axes[0]) == percents
    assert (
        bars(plot.interactions(result).axes[0])["rate × on"] == 100 * explanation.interactions[0][1]
    )
    assert bars(plot.importances(result, measure="on").axes[0])["on"] > 99


def test_effects_are_bars_best_first_or_curves_on_the_variable_s_scale(result):
    options, rate = plot.effects(result.explain(), [MATH, "rate"]).axes
    assert next(iter(bars(options).items())) == ("c", pytest.approx(2, abs=0.05))
    assert (rate.get_xscale(), rate.get_ylim()) == ("log", options.get_xlim())
    assert rate.lines[-1].get_xydata()[-1] == pytest.approx([1, 1.5], abs=0.1)


def test_flags_share_a_panel():
    space = Space({"a": bool, "b": bool, "c": ["off", "fast"], "idle": range(9)})
    result = told(space, lambda p: p["a"] - 2 * p["b"] + 3 * (p["c"] == "fast"), 40)
    (ax,) = plot.effects(result).axes
    assert bars(ax) == pytest.approx({"c=fast": 3, "a": 1, "b": -2}, abs=0.05)


def test_many_flags_with_small_shares_are_drawn():
    explanation = told(Space(dict.fromkeys("abcd", bool)), lambda p: sum(p.values()), 16).explain()
    explanation.importances = dict.fromkeys("abcd", 0.003)
    assert set(bars(plot.effects(explanation).axes[0])) == set("abcd")


@pytest.mark.parametrize("draw", [plot.importances, plot.interactions, plot.effects, plot.front])
def test_names_are_not_read_as_mathematics(result, draw):
    figure = draw(result)
    figure.draw_without_rendering()  # which raises on this formula
    assert any(
        r"\$\frac\$" in text.get_text() for text in figure.findobj(lambda a: hasattr(a, "get_text"))
    )


@pytest.mark.parametrize("draw", [plot.importances, plot.interactions, plot.effects])
def test_a_poor_fit_heads_the_figure(draw):
    figure = draw(told(SPACE, noise(0), 40))
    assert "fit is poor" in figure.get_suptitle() + figure.axes[0].get_title("right")


def test_the_front_is_drawn_for_any_number_of_goals(result):
    expected = [[trial.measures["cost"], trial.value] for trial in result.front]
    assert plot.front(result).axes[0].lines[-1].get_xydata().tolist() == expected
    three = told(SPACE, measures, 60, sense={MATH: "max", "cost": "min", "on": "max"})
    assert len(plot.front(three).axes[0].lines) == 3 + len(three.front)
    limited = told(SPACE, measures, 60, measure=MATH, limits={"cost": (None, 0.5)})
    *_, best, limit = plot.front(limited).axes[0].lines
    assert (best.get_ydata().tolist(), limit.get_xdata()) == ([limited.fun], [0.5, 0.5])
    plain = told(SPACE, noise(0), 20, sense="min")
    assert plot.front(plain).axes[0].lines[-1].get_xydata()[-1].tolist() == [19, plain.fun]


def test_wrong_arguments_are_named(result):
    with pytest.raises(TypeError, match="needs a result"):
        plot.interactions(None)
    with pytest.raises(ValueError, match="'speed'"):
        plot.effects(result, ["speed"])
    with pytest.raises(ValueError, match="not of 'cost'"):
        plot.importances(result.explain(), measure="cost")


def test_a_flag_s_bar_is_its_whole_effect_though_a_constraint_makes_it_rare():
    space = Space(dict.fromkeys("abcde", bool) | {"z": Real(0, 1)}, constraints=["a+b+c+d+e <= 2"])
    result = told(space, lambda p: 10 * p["a"] + 6 * p["b"] - 8 * p["c"], 40)
    assert bars(plot.effects(result).axes[0]) == pytest.approx({"a": 10, "b": 6, "c": -8}, abs=0.1)


def test_a_list_of_results_is_told_to_have_labels(result):
    with pytest.raises(TypeError, match="a dict from labels to results, not a list"):
        plot.convergence([result, result])
