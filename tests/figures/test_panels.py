import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from PIL import Image

from oddstar.analysis.histograms import bin_column
from oddstar.analysis.raster import Shading, category_shading
from oddstar.figures.drawing.boxes import Key
from oddstar.figures.drawing.files import render
from oddstar.figures.drawing.rulers import Ruler
from oddstar.figures.drawing.style import DPI, GRAY
from oddstar.figures.labels import column_label, unit_named
from oddstar.figures.panels.histograms import HistogramPanel, Tally
from oddstar.figures.panels.marks import listed
from oddstar.figures.panels.scatter import ColorBar, Coordinate, Mark, ScatterPanel
from oddstar.figures.panels.spectra import Curve, SpectraPanel
from oddstar.figures.plates import coordinate, shaded

FORMULA = r"_$\nonsense{$ and $x^$"
DENSITY = Shading(None, None)


class Drawn:
    """A panel's main plot, its picture and its texts."""

    def __init__(self, panel):
        plots = []
        (png,) = render(lambda box: plots.append(panel.draw(box)), (4, 3), ["png"])
        (self.plot,), self.picture = plots, np.asarray(Image.open(io.BytesIO(png)))[..., :3] / 255
        self.labels = [one for one in self.plot.box.figure.artists if isinstance(one, Text)]
        self.texts = [label.get_text() for label in self.labels]

    def colors_near(self, x, y):
        box = self.plot.box
        column, row = (DPI * (self.plot.inches([x, y]) + np.array([box.left, box.bottom]))).astype(int)
        return self.picture[len(self.picture) - row - 2 :][:4, column - 2 :][:, :4].reshape(-1, 3)

    def has(self, color, x, y):
        return np.abs(self.colors_near(x, y) - to_rgb(color)).max(axis=1).min() < 0.02


def pdf(panel, **options):
    return render(panel.draw, (4, 3), ["pdf"], **options)[0]


def tally(values, name="all", bins=10):
    return Tally(name, "#0072b2", bin_column(pl.Series("v", values), bins).count(np.arange(len(values))))


@pytest.mark.parametrize("stars", [100, 30_000])
def test_a_lone_star_is_drawn_at_its_place_and_in_its_color(stars):
    x, y = np.random.default_rng(0).uniform(1, 2, (2, stars))
    x[0], y[0] = 40, 7
    rulers = Coordinate(x, Ruler("x", (0.5, 60))), Coordinate(y, Ruler("y", (9, 0.5)))
    drawn = Drawn(ScatterPanel(*rulers, Shading(np.where(x > 2, 100.0, 1), (1, 100)), ColorBar("v")))
    assert drawn.has(ColorBar("v").colors()[-1], 40, 7)
    assert (drawn.colors_near(40, 2.5) == 1).all()


def test_a_few_stars_with_a_value_show_above_a_crowd_without():
    x, y = np.random.default_rng(0).uniform(0, 1, (2, 300_000))
    x[0] = y[0] = 0.5
    values = np.where(np.arange(len(x)) == 0, 1, np.nan)
    drawn = Drawn(
        ScatterPanel(coordinate(x, "x"), coordinate(y, "y"), Shading(values, (0, 1)), ColorBar("v"))
    )
    assert np.abs(drawn.colors_near(0.5, 0.5) - ColorBar("v").colors()[-1, :3]).max(axis=1).mean() < 0.1
    assert drawn.has(GRAY, 0.3, 0.3)


def test_a_small_category_is_not_hidden_by_a_large_one_and_the_unselected_fade():
    x = np.r_[np.zeros(50), 1]
    shading = category_shading(51, [np.arange(51), np.arange(49, 50)])
    panel = ScatterPanel(coordinate(x, "x"), coordinate(x, "y"), shading, ["#0000ff", "#ff0000"])
    drawn = Drawn(replace(panel, selected=np.arange(51) == 49))
    assert drawn.has("#ff0000", 0, 0)
    assert 0.7 < drawn.colors_near(1, 1).min() < 1


def test_crowded_marks_are_all_named_and_do_not_overlap():
    x, y = (Coordinate(v, Ruler("", (-1, 1))) for v in np.random.default_rng(1).normal(0, 0.06, (2, 20)))
    drawn = Drawn(ScatterPanel(x, y, DENSITY, ["red"], marks=[Mark(row, str(2 * row)) for row in range(20)]))
    labels = [label for label in drawn.labels if label.get_path_effects()]
    named = " ".join(label.get_text() for label in labels).replace(",", "").split()
    assert sorted(map(int, named)) == list(range(0, 40, 2))
    assert not any(a.overlaps(b) for a, b in combinations(map(Text.get_window_extent, labels), 2))


def test_consecutive_ranks_become_a_range():
    assert listed(["1", "2", "3", "5", "6", "x", "7"]) == "1\N{EN DASH}3, 5, 6, x, 7"


@pytest.mark.parametrize(
    ("low", "high", "log"),
    [
        *[(6600, 9400, True), (5000, 5001, True), (1.1, 5.9, True), (1.1, 99, True), (1e-30, 1e30, True)],
        *[(-0.3, 0.3, False), (1e-17, 3e-17, False), (1e9, 1e9 + 5, False), (656.281, 656.289, False)],
    ],
)
@pytest.mark.parametrize("most", [4, 9])
def test_any_range_gets_a_few_different_numbers_at_their_own_places(low, high, log, most):
    ticks = Ruler("", tuple(np.log10([high, low])) if log else (low, high), log).ticks(most)
    plain = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹\N{MINUS SIGN}", "-0123456789-")
    read = []
    for _, text in ticks:
        text = (
            f"1\N{MULTIPLICATION SIGN}{text}" if text[:2] == "10" and text[-1] not in "0123456789" else text
        )
        read.append(float(text.translate(plain).replace("\N{MULTIPLICATION SIGN}10", "e")))
    assert 2 <= len(set(read)) == len(ticks) <= most + 2
    np.testing.assert_allclose(read, [10**place if log else place for place, _ in ticks], rtol=1e-11)


def test_users_text_is_never_read_as_a_formula():
    x = coordinate(np.arange(3.0), FORMULA)
    panels = [
        ScatterPanel(x, x, DENSITY, ColorBar(FORMULA), [Key(FORMULA, "red")], marks=[Mark(0, FORMULA)]),
        HistogramPanel(FORMULA, [tally([FORMULA, "b"], FORMULA)]),
        SpectraPanel(np.linspace(850, 860, 5), [Curve(FORMULA, "red", np.ones(5))], note=FORMULA),
    ]
    for panel in panels:
        assert pdf(panel).startswith(b"%PDF")
        assert FORMULA in Drawn(panel).texts


def test_letters_that_the_usual_font_lacks_come_from_another():
    panel = HistogramPanel("Ալֆա \N{GRINNING FACE}", [tally([1.0, 2.0])])
    with warnings.catch_warnings(action="error"):
        assert b"DejaVu" in pdf(panel)


@pytest.mark.parametrize("values", [[], [np.nan, np.nan], [0.0, 0.0], [-1.0, np.inf]])
def test_columns_with_nothing_to_show_still_give_a_picture(values):
    values = np.array(values)
    plane = [coordinate(values, "x", log=True), coordinate(values, "y")]
    assert pdf(shaded(plane, values, ColorBar("v", log=True))).startswith(b"%PDF")


def test_a_histogram_says_how_many_stars_it_leaves_out():
    drawn = Drawn(HistogramPanel("class", [tally(["a", "a", "b", "b", "c", None], bins=2)]))
    assert {"a", "b", "Not shown: 1 without a value and 1 in rarer categories."} <= set(drawn.texts)


@pytest.mark.parametrize(("unit", "symbol", "place"), [("angstrom", "Å", 6564.6), ("um", "μm", 0.65646)])
def test_a_spectrum_in_another_unit_has_its_line_at_that_units_number(unit, symbol, place):
    wavelength = np.linspace(655, 658, 301)
    flux = 1 + np.exp(-(((wavelength - 656.46) / 0.2) ** 2))
    drawn = Drawn(SpectraPanel(wavelength, [Curve("", "#ff0000", flux)], unit=unit_named(unit)))
    assert f"Vacuum wavelength ({symbol})" in drawn.texts and "H alpha" in drawn.texts
    assert drawn.has("#ff0000", place, 2)


def test_a_spike_of_one_bin_among_a_hundred_thousand_is_drawn_in_full():
    wavelength, flux = np.linspace(400, 900, 100_001), np.ones(100_001)
    flux[[20_000, 60_000]] = 3, -1
    drawn = Drawn(SpectraPanel(wavelength, [Curve("", "#ff0000", flux)], lines=False))
    assert drawn.has("#ff0000", 500, 2.95) and drawn.has("#ff0000", 700, -0.95)


def test_words_change_unit_without_gaining_or_losing_a_digit():
    text = "Ca II 854.4 nm, 14 sigma; from 650.05 to 660 nm; 847.7-849.1 and 852.4-853.3 nm"
    assert (
        unit_named("Angstroms").reword(text)
        == "Ca II 8544 Å, 14 sigma; from 6500.5 to 6600 Å; 8477-8491 and 8524-8533 Å"
    )
    assert unit_named("micron").reword(text).startswith("Ca II 0.8544 μm, 14 sigma; from 0.65005 to 0.660 μm")


def test_a_panel_is_the_same_from_any_thread_and_under_any_matplotlib_settings():
    panel = HistogramPanel(column_label("teff", {}), [tally([1.0, 2.0, 2.5])], log_counts=True)
    alone = pdf(panel)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}), ThreadPoolExecutor(3) as pool:
        assert set(pool.map(pdf, [panel] * 3)) == {alone}
    assert b"/Type3" not in alone
    assert pdf(panel, simulated=True) != alone


def test_a_known_column_in_another_unit_keeps_that_unit():
    assert column_label("teff", {"teff": "K"}) == "$T_{eff}$ (K)"
    assert column_label("teff", {"teff": "kK"}) == "teff (kK)"
