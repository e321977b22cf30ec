"""Translating a cut into `Term`s. Whatever is not listed here is refused."""

import math
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any

from sqlglot import exp

from oddstar.cuts.formulas import FUNCTIONS
from oddstar.cuts.syntax import read_syntax, shown
from oddstar.cuts.text import (
    EVERYTHING,
    KEYWORDS,
    MAX_NEIGHBORS,
    MAX_VALUES,
    MAX_VERTICES,
    NOTHING,
    NUMBER,
    Term,
    quote_text,
    unquote,
)
from oddstar.errors import InputError

_COMPARISONS: dict[type, str] = {
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.EQ: "=",
    exp.NEQ: "!=",
}
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_USAGE = {
    "polygon": "polygon(map_x, map_y, x1, y1, x2, y2, x3, y3, ...)",
    "neighbors": "neighbors('ID', 100)",
    "same_leaves": "same_leaves('ID')",
    "in_group": "in_group('name')",
}
_MAX_STEPS = 100
_TOO_DEEP = "The cut has too many steps inside one another. Save a part of it as a group."


@lru_cache(maxsize=16)
def parse(cut: str) -> Term:
    """The condition that a cut states.

    Raises
    ------
    InputError
        If it is not a cut or is past one of the limits in `oddstar.cuts.text`.
    """
    if not cut.strip():
        return EVERYTHING
    try:
        syntax = read_syntax(cut)
        term = _Translator(syntax.lists, syntax.negated).condition(syntax.tree, 0)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    _check_size(term)
    return term


def _check_size(cut: Term) -> None:
    vertices = sum(len(term.arguments[2]) // 2 for term in cut.walk() if term.operation == "polygon")
    if vertices > MAX_VERTICES:
        raise InputError(f"The cut's polygons have {vertices:,} vertices, and the limit is {MAX_VERTICES:,}.")
    values = sum(len(term.arguments[1]) for term in cut.walk() if term.operation == "in")
    if values > MAX_VALUES:
        raise InputError(
            f"The cut lists {values:,} values, and the limit is {MAX_VALUES:,}. "
            "Save a longer list of ids as a group: atlas.groups.save(name, atlas.select_ids(ids))."
        )


class _Translator:
    """Walks the tree from left to right, which is the order of `negated`."""

    def __init__(self, lists: dict[str, list[str]], negated: list[bool]) -> None:
        self._lists = lists
        self._negated = iter(negated)

    def condition(self, node: Any, depth: int) -> Term:
        depth = _deeper(depth)
        kind = type(node)
        if kind is exp.Paren:
            return self.condition(node.this, depth)
        if kind in (exp.And, exp.Or):
            parts = (self.condition(part, depth) for part in _chain(node, {kind})[0])
            return Term(node.key, tuple(parts))
        if kind is exp.Not:
            return Term("not", (self.condition(node.this, depth),))
        if kind is exp.Boolean:
            return EVERYTHING if node.this else NOTHING
        if kind in _COMPARISONS:
            return self._comparison(node, depth)
        if kind in (exp.In, exp.Between, exp.Like, exp.ILike):
            return self._test(node, depth)
        if kind is exp.Is and type(node.expression) is exp.Null:
            missing = Term("missing", (self.value(node.this, depth),))
            return Term("not", (missing,)) if node.args.get("negate") else missing
        if kind is exp.Anonymous and node.name.lower() in _USAGE:
            return self._stars(node.name.lower(), node.expressions, depth)
        if kind is exp.Column:
            return Term("flag", (self.value(node, depth),))
        if kind is exp.Is:
            raise InputError("IS goes only with NULL or NOT NULL. Compare other values with =.")
        self.value(node, depth)
        raise InputError(f"{_shown(node)} is a value, not a condition. Compare it, as in bp_rp < 1.")

    def value(self, node: Any, depth: int) -> Term:
        depth = _deeper(depth)
        kind = type(node)
        if kind is exp.Paren:
            return self.value(node.this, depth)
        if kind is exp.Column and not node.table and type(node.this) is exp.Identifier:
            if node.name.upper() in KEYWORDS and not node.this.quoted:
                raise InputError(
                    f'{node.name} is out of place. If it is a column, put it in "double quotes".'
                )
            return Term("column", (node.name,))
        if (literal := self._literal(node)) is not None:
            return Term("literal", (literal,))
        if kind is exp.Neg:
            return Term("-", (Term("literal", ("0",)), self.value(node.this, depth)))
        if kind in _ARITHMETIC:
            return Term(_ARITHMETIC[kind], (self.value(node.this, depth), self.value(node.expression, depth)))
        if kind is exp.Anonymous and node.name.lower() not in _USAGE:
            return self._function(node.name.lower(), node.expressions, depth)
        if kind is exp.Null:
            raise InputError("Nothing equals NULL. Write IS NULL or IS NOT NULL.")
        raise InputError(f"A column, a number or 'text' is needed in place of {_shown(node)}.")

    def _comparison(self, node: Any, depth: int) -> Term:
        """``0 < x < 1`` means ``0 < x AND x < 1``, as it does on paper."""
        operands, links = _chain(node, set(_COMPARISONS))
        values = [self.value(operand, depth) for operand in operands]
        signs = [_COMPARISONS[link] for link in links]
        if len(signs) == 1:
            return Term(signs[0], tuple(values))
        if not (set(signs) <= {"<", "<="} or set(signs) <= {">", ">="}):
            raise InputError(f"The comparisons in {_shown(node)} do not run one way. Join them with AND.")
        return Term("and", tuple(map(Term, signs, pairwise(values))))

    def _test(self, node: Any, depth: int) -> Term:
        value = self.value(node.this, depth)
        negated = next(self._negated)
        if type(node) is exp.Between and node.args.get("symmetric") is None:
            low, high = (self.value(node.args[end], depth) for end in ("low", "high"))
            test = Term("and", (Term(">=", (value, low)), Term("<=", (value, high))))
            if negated:
                return Term("or", (Term("<", (value, low)), Term(">", (value, high))))
        elif type(node) is exp.In and node.expressions:
            test = Term("in", (value, self._literals(node.expressions, "IN (1, 2) or IN ('a', 'b')")))
        elif type(node) in (exp.Like, exp.ILike) and node.expression.is_string:
            test = Term(node.key, (value, node.expression.name))
        else:
            raise InputError(f"Write {_shown(node)} as x BETWEEN 1 AND 2, x IN (1, 2) or x LIKE 'K%'.")
        return Term("not", (Term("or", (test, Term("missing", (value,)))),)) if negated else test

    def _function(self, name: str, arguments: list[Any], depth: int) -> Term:
        if name == "log":
            raise InputError("log() could mean either of two things. Write log10() or ln().")
        if name not in FUNCTIONS:
            known = ", ".join([*FUNCTIONS, *_USAGE])
            raise InputError(f"Cuts have no function {shown(name)}. They have: {known}.")
        if len(arguments) != FUNCTIONS[name].nin:
            raise InputError(f"{name}() takes {FUNCTIONS[name].nin} value(s), not {len(arguments)}.")
        return Term(name, tuple(self.value(argument, depth) for argument in arguments))

    def _stars(self, name: str, arguments: list[Any], depth: int) -> Term:
        if name == "polygon":
            return self._polygon(arguments, depth)
        match name, self._literals(arguments, _USAGE[name]):
            case "in_group" | "same_leaves", (word,):
                return Term(name, (unquote(word),))
            case "neighbors", (star, k) if k.isdecimal() and 1 <= float(k) <= MAX_NEIGHBORS:
                return Term(name, (unquote(star), int(float(k))))
            case "neighbors", (_, k):
                raise InputError(f"neighbors() takes 1 to {MAX_NEIGHBORS:,} neighbors, not {shown(k)}.")
        raise InputError(f"Write {name}() as {_USAGE[name]}.")

    def _polygon(self, arguments: list[Any], depth: int) -> Term:
        words = self._literals(arguments[2:], _USAGE["polygon"])
        corners = tuple(math.nan if word[0] == "'" else float(word) for word in words)
        if len(corners) < 6 or len(corners) % 2 or not all(abs(corner) < 1e150 for corner in corners):
            raise InputError(f"A polygon needs at least three pairs of finite numbers: {_USAGE['polygon']}.")
        return Term("polygon", (self.value(arguments[0], depth), self.value(arguments[1], depth), corners))

    def _literals(self, nodes: list[Any], usage: str) -> tuple[str, ...]:
        words: list[str] = []
        for node in nodes:
            if node.is_string and node.name in self._lists:
                words += self._lists[node.name]
            elif (literal := self._literal(node)) is not None:
                words.append(literal)
            else:
                raise InputError(f"{_shown(node)} is not a plain number or 'text'. Write {usage}.")
        return tuple(words)

    def _literal(self, node: Any) -> str | None:
        """A number or quoted text as it is written in a cut, or None for anything else."""
        if type(node) is exp.Boolean:
            return str(int(node.this))
        if node.is_string:
            return None if node.name in self._lists else quote_text(node.name)
        sign, node = ("-", node.this) if type(node) is exp.Neg else ("", node)
        if type(node) is not exp.Literal or node.is_string:
            return None
        if not re.fullmatch(NUMBER, node.name):
            raise InputError(f"{shown(node.name)} is not a number.")
        return sign + node.name


def _chain(node: Any, kinds: set[type]) -> tuple[list[Any], list[type]]:
    """The operands and operators of ``a + b + c``, which sqlglot nests to the left."""
    operands, links = [], []
    while type(node) in kinds:
        operands.append(node.expression)
        links.append(type(node))
        node = node.this
    return [node, *reversed(operands)], links[::-1]


def _deeper(depth: int) -> int:
    if depth >= _MAX_STEPS:
        raise InputError(_TOO_DEEP)
    return depth + 1


def _shown(node: Any) -> str:
    return shown(node.sql(normalize_functions=False))
