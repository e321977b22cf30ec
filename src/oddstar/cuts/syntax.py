"""From a cut's text to sqlglot's syntax tree, within stated limits."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.parser import Parser
from sqlglot.tokens import Token, Tokenizer, TokenType

from oddstar.cuts.text import (
    KEYWORDS,
    MAX_DEPTH,
    MAX_LENGTH,
    MAX_WORDS,
    NUMBER,
    QUOTED_NAME,
    TEXT,
    shortened,
)
from oddstar.errors import InputError

_LITERAL = re.compile(f"{TEXT}|{NUMBER}")
_ITEM = rf"\s*+(?:{_LITERAL.pattern})\s*+"
_LONG_LIST = re.compile(rf"(?P<list>(?<=[(,])(?:{_ITEM},){{7,}}(?:{_ITEM}(?=\)))?)|{TEXT}|{QUOTED_NAME}")
_LIST_MARK = "\0"
_MAX_OUTSIDE_LISTS = 100 * MAX_WORDS

_SIGNS = {
    "==": TokenType.EQ,
    "!=": TokenType.NEQ,
    "<>": TokenType.NEQ,
    "<=": TokenType.LTE,
    ">=": TokenType.GTE,
    "&&": TokenType.AND,
    "||": TokenType.OR,
    "**": TokenType.CARET,
}
_SYNONYMS = {TokenType.AMP: TokenType.AND, TokenType.PIPE: TokenType.OR, TokenType.TILDE: TokenType.NOT}
_TESTS = {TokenType.IN, TokenType.BETWEEN, TokenType.LIKE, TokenType.ILIKE}
_VALUES = {TokenType.VAR, TokenType.IDENTIFIER, TokenType.NUMBER, TokenType.STRING}
_OPERATORS = {*"<>=+-*/%(),!", *_SIGNS, *KEYWORDS, "&", "|", "~"} - {"**"}


class _Tokenizer(Tokenizer):
    # With SQL's other keywords gone, columns may be called `dec`, `order` or `index`. With comments gone,
    # `a--1 > 2` is arithmetic.
    KEYWORDS: ClassVar[dict[str, TokenType]] = {word: TokenType[word] for word in KEYWORDS} | _SIGNS
    COMMENTS: ClassVar[list[Any]] = []


class _Parser(Parser):
    # Every call parses the same way, and `parsing` decides which functions exist.
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {}


@dataclass(frozen=True)
class Syntax:
    """A cut as sqlglot reads it, and what was taken out beforehand."""

    tree: Any
    lists: dict[str, list[str]]
    """Long runs of literals, as typed, by the text that stands for them in the tree."""
    negated: list[bool]
    """For each IN, BETWEEN and LIKE from left to right, whether NOT came just before it."""


def read_syntax(cut: str) -> Syntax:
    """Parse a cut that is not blank. The tree is only ever translated, never run."""
    if len(cut) > MAX_LENGTH:
        raise InputError(f"The cut has {len(cut):,} characters, and the limit is {MAX_LENGTH:,}.")
    if re.search("[\0\ud800-\udfff]", cut):
        raise InputError("The cut holds a character that is not text. Type it again.")
    text, lists = _lift_lists(cut)
    tokens = _tokenize(text)
    # sqlglot reads `x NOT IN (...)` as `NOT x IN (...)`, but here they differ for missing values.
    infix = {id(a) for a, b in pairwise(tokens) if a.token_type == TokenType.NOT and b.token_type in _TESTS}
    negated = [id(a) in infix for a, b in pairwise(tokens) if b.token_type in _TESTS]
    try:
        (tree,) = _Parser().parse([token for token in tokens if id(token) not in infix], text)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise error.__cause__ from None
        near = (error.errors[0].get("highlight") if error.errors else None) or tokens[-1].text
        raise InputError(
            f"The cut is incomplete or out of order near {shown(near)}. "
            "A cut looks like: abs_g < 3 AND bp_rp < 1"
        ) from None
    return Syntax(tree or exp.Null(), lists, negated)


def shown(text: str) -> str:
    """A piece of a cut, short enough for a message."""
    return repr(shortened(re.sub(f"'?{_LIST_MARK}[0-9]+'?", "...", text), 60))


def _lift_lists(cut: str) -> tuple[str, dict[str, list[str]]]:
    # sqlglot would take seconds over a list of ids, and longer over a lasso than it takes to evaluate it.
    lists: dict[str, list[str]] = {}

    def lift(match: re.Match[str]) -> str:
        if match["list"] is None:
            return match[0]
        mark = f"{_LIST_MARK}{len(lists)}"
        lists[mark] = _LITERAL.findall(match[0])
        return f"'{mark}'" + ("," if match[0].endswith(",") else "")

    return _LONG_LIST.sub(lift, cut), lists


def _tokenize(text: str) -> list[Token]:
    too_long = f"The cut is too long: the limit is {MAX_WORDS:,} words. Save a part of it as a group."
    if len(text) > _MAX_OUTSIDE_LISTS:
        raise InputError(too_long)
    try:
        tokens = _Tokenizer().tokenize(text)
    except TokenError:
        raise InputError("The cut has a quote that is not closed.") from None
    if len(tokens) > MAX_WORDS:
        raise InputError(too_long)
    if not tokens:
        raise InputError(f"{shown(text)} is not a cut. A cut looks like: abs_g < 3 AND bp_rp < 1")
    for token in tokens:
        token.token_type = _SYNONYMS.get(token.token_type, token.token_type)
        _check_word(token)
    for first, second in pairwise(tokens):
        _check_pair(first, second)
    _check_parentheses(tokens)
    return tokens


def _check_word(token: Token) -> None:
    if token.token_type == TokenType.CARET:
        raise InputError(f"Cuts have no {token.text!r}. Write a power as pow(x, 2).")
    allowed = token.token_type in _VALUES or token.token_type == TokenType.DOT
    if token.comments or not (allowed or token.text.upper() in _OPERATORS):
        raise InputError(
            f"Cuts have no {shown(token.text)}. Put text in 'single quotes', "
            'and unusual column names in "double quotes".'
        )


def _check_pair(first: Token, second: Token) -> None:
    pair = shown(f"{first.text} {second.text}")
    if first.token_type in _VALUES and second.token_type in _VALUES:
        raise InputError(f"Something is missing within {pair}: an operator, a comma, AND or OR.")
    stray = {TokenType.COMMA, TokenType.L_PAREN}, {TokenType.COMMA, TokenType.R_PAREN}
    if first.token_type in stray[0] and second.token_type in stray[1]:
        raise InputError(f"A value is missing within {pair}.")


def _check_parentheses(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth > MAX_DEPTH:
            raise InputError(
                f"The cut has more than {MAX_DEPTH} parentheses inside one another. "
                "Save a part of it as a group."
            )
        if depth < 0:
            raise InputError("The cut has a ')' that closes nothing.")
        if depth == 0 and token.token_type == TokenType.COMMA:
            raise InputError("The cut has a stray comma. Write decimals with a point; join cuts with AND.")
    if depth:
        raise InputError("The cut has a '(' that is not closed.")
