import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.cuts import text as cuts
from oddstar.errors import InputError
from tests.cuts.table_stars import TableStars

BIG = 4296238438875177600
STARS = TableStars(
    source_id=[BIG, BIG + 1, BIG + 2, 7, 8],
    a=[-1.0, 0.5, 2.0, None, math.nan],
    b=pl.Series([0.1, 0.2, 0.3, 0.4, 0.5], dtype=pl.Float32),
    dec=[1, 2, None, 4, 5],
    kind=["K0 III", "k2 V", "O'Neil", None, "a.b%"],
    flag=[True, False, None, True, False],
    **{"fe/h": [0.0, 1.0, 2.0, 3.0, 4.0], "order": [5, 4, 3, 2, 1], "in": [1, 0, 0, 0, 0]},
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    ("cut", "rows"),
    [
        ("", [0, 1, 2, 3, 4]),
        ("a < 1 AND b > 0.15", [1]),
        ("A < 0 or B >= 0.5", [0, 4]),
        ("a > 1", [2]),
        ("0 < a < 1", [1]),
        ("3 > a >= 0.5 > b", [1, 2]),
        ("a BETWEEN -1 AND 0.5 AND b > 0.1", [1]),
        ("a NOT BETWEEN -1 AND 0.5", [2]),
        ("NOT (a BETWEEN -1 AND 0.5)", [2, 3, 4]),
        ("NOT a BETWEEN -1 AND 0.5", [2, 3, 4]),
        ("dec NOT IN (1, 2) AND NOT dec IN (4)", [4]),
        ("dec IN (1, 3, 5, 7, 9, 11, 13, 15, 17, -2, +4)", [0, 3, 4]),
        ("a IN (0.5, 2)", [1, 2]),
        ("a != 2", [0, 1]),
        ("a IS NULL", [3, 4]),
        ("a is not null", [0, 1, 2]),
        ("sqrt(a) IS NULL", [0, 3, 4]),
        ("1 / (dec - 1) > 0", [1, 3, 4]),
        ("b <= 0.1", [0]),
        ("b = 0.3 OR b IN (0.4, 9)", [2, 3]),
        ("dec / 2 = 0.5", [0]),
        ("a--1 > 2", [2]),
        ("-a * 2 + 1 > 2", [0]),
        ("2 - a - 1 > 1", [0]),
        ("hypot(a, 0) > 1.5 OR log10(dec) < 0.1 OR pow(dec, 2) = 25", [0, 2, 4]),
        ("dec - 3 > 0 AND order < 2", [4]),
        ('"fe/h" > 3 OR "in" = 1', [0, 4]),
        ("kind = 'O''Neil'", [2]),
        ("kind LIKE 'K%'", [0]),
        ("kind ILIKE 'k_ %'", [0, 1]),
        ("kind NOT LIKE '%.%'", [0, 1, 2]),
        ("kind IN ('1, 2, 3, 4, 5, 6, 7, 8, 9)', 'k2 V')", [1]),
        ("flag", [0, 3]),
        ("NOT flag", [1, 2, 4]),
        ("flag = FALSE", [1, 4]),
        ("a < 1 && b > 0.15 || dec == 5", [1, 4]),
        ("(a < 1) & ~(b > 0.15) | (dec <> dec)", [0]),
        ("1 < 2", [0, 1, 2, 3, 4]),
        (f"source_id = {BIG + 1}", [1]),
        (f"'Gaia DR3 {BIG}' = SOURCE_ID", [0]),
        (f"source_id != '{BIG}'", [1, 2, 3, 4]),
        (f"source_id IN ('{BIG + 2}', 7, 99)", [2, 3]),
        (f"source_id > {BIG + 1}", [2]),
        ("source_id % 2 = 1", [1, 3]),
        (f"source_id - {BIG} = 1", [1]),
        ("polygon(a, b, 0, 0, 3, 0, 3, 1, 0, 1)", [1, 2]),
        ("polygon(log10(dec), b, -1, 0, 0.5, 0, 0.5, 1, -1e0, 1)", [0, 1]),
        ("polygon(a, b, 0, 0, 1, 0, 2, 0)", []),
    ],
)
def test_a_cut_selects_what_it_says(cut, rows):
    assert STARS.rows(cut) == rows


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ("a <", "incomplete"),
        ("a < 1 AND", "incomplete"),
        ("a < 1 b > 2", "Something is missing"),
        ("a < 1,5", "decimals with a point"),
        ("a < 1_000", "Something is missing"),
        ("a < 1e", "not a number"),
        ("(a < 1", "not closed"),
        ("a < 1)", "closes nothing"),
        ("kind = 'K", "quote"),
        ("a ^ 2 > 1", "pow"),
        ("a ** 2 > 1", "pow"),
        ("log(a) > 1", "log10"),
        ("0 < a > 1", "one way"),
        ("a = b < 1", "needed in place of"),
        ("a = NULL", "IS NULL"),
        ("in NOT BETWEEN 0 AND 1", "double quotes"),
        ("a", "not a condition"),
        ("a + 1", "not a condition"),
        ("kind > 3", "is text"),
        ("kind + 1 > 3", "is text"),
        ("a LIKE '1%'", "needs text"),
        ("dec IN (1, 'a')", "mixes"),
        ("dec IN (1,,2)", "missing"),
        ("dec IN (a)", "plain number"),
        ("source_id = 4.29624E+18", "float"),
        ("read_csv('stars.csv') > 1", "no function"),
        ("a IN (SELECT a FROM stars)", "missing"),
        ("a < 1; a > 2", "no ';'"),
        ("stars.a < 1", "needed in place of"),
        ("sqrt(1, 2, 3, 4, 5, 6, 7, 8) > 1", "sqrt|needed"),
        ("polygon(a, b, 0, 0, 1, 1)", "three pairs"),
        ("polygon(a, b, 0, 0, 1, 1, 1e999, 2)", "finite"),
        ("polygon(a, 2 + 1, 0, 0, 1, 1, 1, 2)", "two columns"),
        ("neighbors('7', 0)", "1 to"),
        ("neighbors('7')", "Write neighbors"),
    ],
)
def test_a_wrong_cut_is_refused_with_its_cause(cut, message):
    with pytest.raises(InputError, match=message):
        STARS.rows(cut)


def nested(depth):
    return "NOT (a > 5 OR " * depth + "a < 0" + ")" * depth


def polygon(vertices):
    angle = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    return f"polygon(a, b, {', '.join(map(str, 1.5 * np.c_[np.cos(angle), np.sin(angle)].ravel()))})"


@pytest.mark.parametrize(
    ("make", "limit", "rows"),
    [
        (nested, cuts.MAX_DEPTH, [0]),
        (lambda n: "abs(" * n + "a" + ")" * n + " > 1", cuts.MAX_DEPTH, [2]),
        (polygon, cuts.MAX_VERTICES, [0, 1]),
        (lambda n: cuts.ids_cut(range(n)), cuts.MAX_VALUES, [3, 4]),
        (lambda n: " OR ".join(["flag"] * n), cuts.MAX_WORDS // 2, [0, 3]),
        (lambda n: "dec IN (1, 1, 1, 1, 1, 1, 1, 1".ljust(n - 1) + ")", cuts.MAX_LENGTH, [0]),
    ],
)
def test_a_cut_works_at_each_limit_and_is_refused_past_it(make, limit, rows):
    assert STARS.rows(make(limit)) == rows
    with pytest.raises(InputError, match=r"limit|more than"):
        STARS.rows(make(limit + 1))


@pytest.mark.parametrize("cut", ["NOT " * 2000 + "flag", "a" + " + a" * 1000 + " > 1", "- " * 2000 + "a > 1"])
def test_depth_without_parentheses_is_refused_too(cut):
    with pytest.raises(InputError, match="too many steps"):
        STARS.rows(cut)


def test_renaming_columns_leaves_text_and_longer_names_alone():
    renamed = cuts.rename_columns("""MAP_X < map_x2 AND "map_x" = 'map_x'""", {"map_x": "map_x@1"})
    assert renamed == """"map_x@1" < map_x2 AND "map_x@1" = 'map_x'"""


# Each strategy gives a cut's text beside what plain Python makes of it, star by star.
ROWS = STARS.table.fill_nan(None).to_dicts()


def arithmetic(left, sign, right):
    values = [
        None if x is None or y is None else {"+": x + y, "-": x - y, "*": x * y}[sign]
        for x, y in zip(left[1], right[1], strict=True)
    ]
    return f"({left[0]} {sign} {right[0]})", values


def chain(signs, *operands):
    operands = operands[: len(signs) + 1]
    holds = {"<": lambda x, y: x < y, "<=": lambda x, y: x <= y}
    rows = {
        row
        for row, values in enumerate(zip(*(values for _, values in operands), strict=True))
        if None not in values and all(holds[sign](*values[i : i + 2]) for i, sign in enumerate(signs))
    }
    words = [f"{sign} {operand[0]}" for sign, operand in zip(signs, operands[1:], strict=True)]
    return " ".join([operands[0][0], *words]), rows


values = st.recursive(
    st.sampled_from([(name, [row[name] for row in ROWS]) for name in ("a", "dec", "order")])
    | st.sampled_from([-2, 0, 0.5, 1, 3]).map(lambda number: (str(number), [number] * len(ROWS))),
    lambda inner: st.builds(arithmetic, inner, st.sampled_from("+-*"), inner),
    max_leaves=3,
)
simple = st.one_of(
    st.builds(chain, st.lists(st.sampled_from(["<", "<="]), min_size=1, max_size=2), values, values, values),
    values.map(lambda value: (f"{value[0]} IS NULL", {i for i, x in enumerate(value[1]) if x is None})),
    st.sampled_from(
        [("", set(range(5))), ("flag || kind = ') or ('", {0, 3}), ("a>1OR a<0", {0, 2}), ("FALSE", set())]
    ),
)
conditions = st.recursive(
    simple,
    lambda inner: st.one_of(
        st.builds(lambda p, q: (cuts.intersection(p[0], q[0]), p[1] & q[1]), inner, inner),
        st.builds(lambda p, q: (cuts.union(p[0], q[0]), p[1] | q[1]), inner, inner),
        inner.map(lambda p: (cuts.complement(p[0]), set(range(5)) - p[1])),
    ),
    max_leaves=6,
)


@seeded
@given(conditions)
def test_joined_cuts_select_what_sets_would(condition):
    cut, rows = condition
    assert STARS.rows(cut) == sorted(rows)


@seeded
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8))
def test_any_text_can_be_a_value_or_a_column_name(text):
    stars = TableStars(**{"_" + text.lower(): [text, text + "x"]})
    name, value = cuts.quote_name("_" + text.lower()), cuts.quote_text(text)
    assert stars.rows(f"{name} = {value}") == [0]
    assert stars.rows(f"{name} IN ({', '.join([value] * 9)})") == [0]


SINGLE_WORDS = r"""
    a b dec kind flag source_id nope 0 1.5 -2 1e999 '7' 'K%' '' "in" "" ' " ( ( ) ) , , . ; + - * / %
    < <= = != > && | ~ ! AND OR NOT IN IS NULL BETWEEN LIKE TRUE [ ] {# @ ? : \
    abs( pow( neighbors( in_group( CASE SELECT interval any( all cast( x'1' symmetric
"""
WORDS = [
    *SINGLE_WORDS.split(),
    "polygon(a, b,",
    "IN (",
    "1, " * 7 + "8",
    "9" * 50,
    "a < 1",
    "a < 1 AND",
    "\n",
]


def test_random_words_give_a_mask_or_a_message_and_nothing_else():
    generator = np.random.default_rng(0)
    accepted = 0
    for _ in range(6000):
        try:
            STARS.rows(" ".join(generator.choice(WORDS, generator.integers(1, 7))))
            accepted += 1
        except InputError:
            pass
    assert 10 < accepted < 1000
