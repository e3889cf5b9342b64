"""From --maximize, --minimize and --limit to the keywords of a search."""

import math
import re
from collections.abc import Collection
from typing import Annotated, Any, NamedTuple

import typer
from typer import Option

from fastdbm._utils.types import Sense
from fastdbm.trials._ranking import Ranking

Maximize = Annotated[
    list[str] | None, Option(metavar="NAME", help="A measure to raise. Several goals make a front.")
]
Minimize = Annotated[list[str] | None, Option(metavar="NAME", help="A measure to lower.")]
Limit = Annotated[
    list[str] | None,
    Option(metavar="RULE", help="Such as 'cost<=20' or 'purity>=0.9'. May be repeated."),
]

_LIMIT_FORMS = "'cost<=20', 'purity>=0.9' or '6<=pH<=8'"
# What is left of a formula once its variables are taken out: numbers, signs and functions.
_ARITHMETIC = re.compile(r"(?=.*[-+*/^×·−(])(?:[-+*/^×·−(),.`\d\s]|(?<=\d)e|[a-z]+\()+|[\d.\s]+")


class Goals(NamedTuple):
    senses: dict[str, Sense]
    limits: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, context: typer.Context) -> "Goals":
        """The goals and limits of a command line. The flag typed first gives the first goal."""
        senses: dict[str, Sense] = {}
        for flag, names in context.params.items():
            for name in (names or ()) if flag in ("maximize", "minimize") else ():
                if name in senses:
                    raise ValueError(f"{name} is given twice as a goal")
                senses[name] = "max" if flag == "maximize" else "min"
        limits: dict[str, tuple[float, float]] = {}
        for name, least, most in map(_limit, context.params["limit"] or ()):
            earlier = limits.get(name, (least, most))
            limits[name] = max(least, earlier[0]), min(most, earlier[1])
        if limits and not senses:
            raise ValueError("--limit needs --maximize NAME or --minimize NAME")
        return cls(senses, limits)

    @property
    def measures(self) -> tuple[str, ...]:
        return Ranking.of(**self.keywords()).measures if self.senses else ()

    def check_against(self, variables: Collection[str]) -> None:
        """Refuses a variable, or a limit on a formula of variables, in place of an outcome."""
        if both := [name for name in self.measures if name in variables]:
            raise ValueError(f"{both[0]} is a variable of the space, so it cannot be an outcome")
        names = "|".join(map(re.escape, sorted(variables, key=len, reverse=True)))
        for limited in self.limits:
            rest, n_named = re.subn(rf"(?i)(?<![^\W\d])(?:{names})(?!\w)", "", limited)
            if n_named and _ARITHMETIC.fullmatch(rest):
                raise ValueError(
                    f"--limit bounds a measured outcome, but {limited} is a formula of the "
                    "space's variables, which the suggestions would not keep to; state it in "
                    'the space file, as [[constraint]] and then rule = "a + b <= 4"'
                )

    def keywords(self) -> dict[str, Any]:
        """The keywords that `maximize` or `pareto` would pass, so that either can resume."""
        if len(self.senses) > 1:
            return {"sense": self.senses, "limits": self.limits}
        ((measure, sense),) = self.senses.items()
        return {"sense": sense, "measure": measure, "limits": self.limits}


def _limit(text: str) -> tuple[str, float, float]:
    """The measure that a rule names, and its lower and upper bounds."""
    terms = [term.strip() for term in re.split("<=" if "<=" in text else ">=", text)]
    ascending = terms if "<=" in text else terms[::-1]
    match [_number_or_name(term) for term in ascending]:
        case [str(name), float(most)] if _is_name(name):
            return name, -math.inf, most
        case [float(least), str(name)] if _is_name(name):
            return name, least, math.inf
        case [float(least), str(name), float(most)] if _is_name(name):
            return name, least, most
    raise ValueError(f"--limit must be like {_LIMIT_FORMS}, not {text!r}")


def _number_or_name(term: str) -> float | str:
    try:
        return float(term)
    except ValueError:
        return term


def _is_name(term: str) -> bool:
    return bool(term) and not {"<", ">"} & set(term)
