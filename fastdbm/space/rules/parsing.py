"""Reads the text of a linear rule. It is parsed, and never executed."""

import ast
import difflib
import math
import re
import unicodedata
import warnings
from collections.abc import Mapping
from typing import NamedTuple

MAX_LENGTH = 50_000  # characters: a thousand terms with long names

_NAME = r"(?:`[^`]+`|[^\W\d]\w*)"
# Numbers are matched too, so that the e of 1e-3 is not taken for a name.
_TOKEN = re.compile(
    rf"(\d[\d_]*\.?\d*(?:[eE][-+]?\d+)?|\.\d+(?:[eE][-+]?\d+)?)|{_NAME}(?:\.{_NAME})*(\s*\()?"
)
_TYPESET = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "–": "-", "×": "*", "·": "*"})
_NOT_LINEAR = "is not linear; for any other rule, give Space a function as `allowed`"
# Of a rule's factors and its variables' ranges. A bound over their product is then still a float.
SMALLEST, LARGEST = 1e-100, 1e100
_CONSTANT = -1  # in the place of a column

Terms = dict[int, float]  # the factor of each column's number


class LinearRule(NamedTuple):
    """The sum of the terms is at most the bound, or equals it."""

    text: str  # as a message names it
    terms: Terms
    bound: float
    is_equality: bool


def parse_rule(text: str, columns: Mapping[str, int | None]) -> list[LinearRule]:
    """One rule for each comparison. `columns` has each name's, or None if it is no number."""
    if not isinstance(text, str):
        raise TypeError(
            f"a constraint is text such as 'a + b <= 4', not {text!r:.80}; a function goes to "
            "`allowed`"
        )
    shown = repr(text if len(text) <= 200 else f"{text[:200]}…")
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"is over the limit of {MAX_LENGTH:,} characters")
        return _comparisons(_tree(text, columns), shown)
    except (RecursionError, MemoryError):  # which is how the parser refuses deep nesting
        raise ValueError(f"the constraint {shown} is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"the constraint {shown} {error}") from None


def _tree(text: str, columns: Mapping[str, int | None]) -> ast.expr:
    """The rule's syntax tree. Each name becomes `_` and its column, so even `lambda` will do."""

    def replaced(token: re.Match[str]) -> str:
        if token[1]:
            return token[1]
        name = token[0].replace("`", "")
        if token[2] and (meant := [each for each in columns if each.startswith(token[0])]):
            raise ValueError(f"needs backquotes around a name such as `{meant[0]}`")
        if token[2] or (name not in columns and name in ("and", "or", "not", "if", "in", "is")):
            raise ValueError(_NOT_LINEAR + ", or write one constraint each" * (name == "and"))
        return f" _{_column(name, columns)} "

    source = " ".join(_TOKEN.sub(replaced, text).translate(_TYPESET).split())
    try:
        if re.search(r"""[#'"\\\0]""", source):
            raise SyntaxError
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except SyntaxError:
        advice = "write one such as 2 * a + b <= 4, and a name with a sign or space in `backquotes`"
        if re.search(r"(?<![<>=!])=(?!=)", source):
            advice = "compare with <=, >= or =="
        raise ValueError(f"cannot be read; {advice}") from None


def _column(name: str, columns: Mapping[str, int | None]) -> int:
    if name in ("True", "true", "False", "false") and name not in columns:
        raise ValueError(f"has {name}; a bool counts as 1 or 0")
    composed = unicodedata.normalize("NFC", name)
    if (name := name if name in columns else composed) not in columns:
        longer = [each for each in columns if each.startswith(name) and not each.isidentifier()]
        near = longer[:1] or difflib.get_close_matches(name, [*columns][:1000], n=1)
        raise ValueError(
            f"has {name[:60]!r}, which is no variable of the space"
            + (f"; did you mean `{near[0]}`?" if near else "")
        )
    if (column := columns[name]) is not None:
        return column
    if part := next((each for each in columns if each.startswith(f"{name}.")), None):
        raise ValueError(f"has the whole of {name!r}; name its parts, as in {part}")
    raise ValueError(f"has {name!r}, which is no number, and so {_NOT_LINEAR}")


def _comparisons(tree: ast.expr, shown: str) -> list[LinearRule]:
    if isinstance(tree, ast.Tuple):
        raise ValueError("has a comma; write decimals with a point, and one constraint a rule")
    if not isinstance(tree, ast.Compare):
        _linear(tree)
        raise ValueError("compares nothing; it needs <=, >= or ==")
    sides, rules = [*map(_linear, [tree.left, *tree.comparators])], []
    for left, comparison, right in zip(sides, tree.ops, sides[1:], strict=False):
        if not isinstance(comparison, ast.LtE | ast.GtE | ast.Eq):
            raise ValueError("must compare with <=, >= or ==; any other test is for `allowed`")
        sign = -1 if isinstance(comparison, ast.GtE) else 1
        terms = _added(_added({}, left, sign), right, -sign)
        bound = -terms.pop(_CONSTANT, 0.0)
        if not (terms := {column: factor for column, factor in terms.items() if factor}):
            raise ValueError("depends on no variable")
        if not all(abs(number) <= LARGEST for number in (bound, *terms.values())):
            raise ValueError("has a number that is too large")
        if min(map(abs, terms.values())) < SMALLEST:
            raise ValueError("has a factor that is too small")
        rules.append(LinearRule(shown, terms, bound, isinstance(comparison, ast.Eq)))
    return rules


def _linear(node: ast.expr) -> Terms:
    terms: Terms = {}
    # A long sum is a deep tree, which recursion would not reach the bottom of.
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        _added(terms, _linear(node.right), 1 if isinstance(node.op, ast.Add) else -1)
        node = node.left
    match node:
        case ast.Constant(value=int() | float() as number):
            return _added(terms, {_CONSTANT: float(number) if number < 1e300 else math.inf}, 1)
        case ast.Name(id=name) if re.fullmatch(r"_\d+", name):
            return _added(terms, {int(name[1:]): 1.0}, 1)
        case ast.UnaryOp(op=ast.UAdd() | ast.USub()):
            return _added(terms, _linear(node.operand), -1 if isinstance(node.op, ast.USub) else 1)
        case ast.BinOp(op=ast.Mult() | ast.Div() | ast.Pow()):
            return _added(terms, *_product(node))
    raise ValueError(_NOT_LINEAR)


def _product(node: ast.BinOp) -> tuple[Terms, float]:
    """Some terms, and the number by which they are multiplied."""
    left, right = _linear(node.left), _linear(node.right)
    if isinstance(node.op, ast.Mult) and left.keys() == {_CONSTANT}:
        return right, left[_CONSTANT]
    if right.keys() != {_CONSTANT} or (isinstance(node.op, ast.Pow) and left.keys() != {_CONSTANT}):
        raise ValueError(_NOT_LINEAR)
    try:
        if isinstance(node.op, ast.Pow):
            return {_CONSTANT: 1.0}, math.pow(left[_CONSTANT], right[_CONSTANT])
        return left, right[_CONSTANT] if isinstance(node.op, ast.Mult) else 1 / right[_CONSTANT]
    except (ArithmeticError, ValueError):
        raise ValueError("has a quotient or a power that is no finite number") from None


def _added(terms: Terms, more: Terms, factor: float) -> Terms:
    for column, each in more.items():
        terms[column] = terms.get(column, 0.0) + factor * each
    return terms
