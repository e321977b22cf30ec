import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.atlas.completeness import mean_residual
from oddstar.cli.app import app
from oddstar.errors import InputError
from oddstar.simulate.survey import simulate
from tests.atlas.marked_atlas import EACH, HEIGHT, LINE, build_marked

CUT = "line < -0.02"
AREA = LINE[1] * np.sqrt(np.pi / np.log(16))


@pytest.fixture
def atlas(own_marked):
    own_marked.measure_width(LINE[0] - 0.15, LINE[0] + 0.15, "line")
    return own_marked


def overall(audit):
    return audit.completeness.filter(pl.col("snr_low").is_null())


def test_a_line_is_recovered_as_often_as_its_area_lifts_a_width_over_the_cut(atlas):
    outside = atlas.select(f"NOT ({CUT})").table()["line"]
    half = (outside.median() + 0.02) / AREA
    found = atlas.select(CUT).audit(line=LINE, strengths=[0, half, 1], known="mark != 'none'", trials=300)
    none, some, all_ = overall(found).iter_rows(named=True)
    assert (none["recovered"], all_["recovered"], some["trials"]) == (0, 300, 300)
    assert some["low"] - 0.05 < 0.5 < some["high"] + 0.05
    by_snr = found.completeness.filter(pl.col("snr_low") > 0, strength=half)
    assert (by_snr["recovered"].sum(), by_snr["snr_low"].is_sorted()) == (some["recovered"], True)
    assert (found.recall.count, found.recall.total) == (
        len(atlas.select(f"{CUT} AND mark != 'none'")),
        2 * EACH,
    )


def test_by_default_the_samples_own_residual_is_injected_into_stars_that_could_be_in_it(atlas):
    found = atlas.select(f"{CUT} AND bp_rp < 1.2").audit(strengths=[0.1, 1])
    size, place = (float(word) for word in found.feature.split() if word[-1].isdigit())
    assert (size, place) == (pytest.approx(HEIGHT, rel=0.15), pytest.approx(LINE[0], abs=0.03))
    assert overall(found)["trials"][0] == len(atlas.select(f"NOT ({CUT}) AND bp_rp < 1.2"))
    assert overall(found)["share"].to_list() == [pytest.approx(0, abs=0.1), pytest.approx(1, abs=0.05)]


def test_the_members_that_a_sample_misses_do_not_hide_its_feature(tmp_path):
    survey = simulate(700, 3, rare_classes=True)
    emitters = np.flatnonzero(survey.columns["truth"] == "calcium_emitter")
    atlas = build_marked(tmp_path / "atlas", survey)
    whole, part = (
        mean_residual(atlas.columns, atlas.select_ids(survey.source_id[rows]).mask).residual.max()
        for rows in (emitters, emitters[:4])
    )
    assert part == pytest.approx(whole, rel=0.3)


def test_a_brighter_companion_is_more_often_surprising(marked):
    shares = overall(
        marked.select("surprise_rank <= 60").audit(companion=150, strengths=[0.01, 0.4], trials=100)
    )["share"]
    assert shares[0] < 0.2 < 0.8 < shares[1]


def test_purity_follows_the_labels_of_the_drawn_stars_and_the_audit_is_kept(atlas):
    words = [
        "audit",
        str(atlas.path),
        "--where",
        CUT,
        "--line",
        *map(str, LINE),
        "--strengths",
        "0.3",
        "--trials",
        "30",
    ]
    assert (
        "Purity is not known" in CliRunner().invoke(app, [*words, "--draw", "10", "--save", "drawn"]).stdout
    )
    sample = oddstar.open(atlas.path).select(CUT.replace(" ", ""))
    drawn = sample.last_audit().drawn
    assert set(drawn) == set(atlas.groups["drawn"].source_id) < set(sample.source_id)
    for star in drawn[:8]:
        atlas.labels.set(star, "interesting")
    partial = sample.last_audit().purity
    for star in drawn[8:]:
        atlas.labels.set(star, "not interesting")
    purity = sample.last_audit().purity
    assert (purity.share, purity.low, purity.high) == pytest.approx((0.8, 0.490, 0.943), abs=1e-3)
    assert (partial.share, partial.low, partial.high) == pytest.approx((1, purity.low, 1))
    assert type(atlas)(atlas.path, hide_work=True).select(CUT).last_audit() is None
    atlas.measurements.remove("line")
    atlas.measure_width(LINE[0] - 0.16, LINE[0] + 0.16, "line")
    assert atlas.select(CUT).last_audit() is None


@pytest.mark.parametrize(
    ("cut", "options", "message"),
    [
        ("surprise > 3 AND source_id NOT IN (1, 2)", {}, "a list of ids"),
        ("surprise > 3 OR label = 'x'", {}, "the column label"),
        ("weirdness_rank_best < 20", {}, "the column weirdness_rank_best"),
        ("bp_rp < 1", {}, "does not depend on the spectra"),
        ("surprise > -1", {}, "outside the sample"),
        ("surprise < -1", {}, "No star meets"),
        ("surprise > 3", {"line": (8575, 1)}, "vacuum nm"),
        ("surprise > 3", {"line": (857, 0.001)}, "FWHM"),
        ("surprise > 3", {"companion": 50, "strengths": [2]}, "from 0 to 0.5"),
        ("surprise > 3", {"known": "mark = 'x'"}, "known="),
    ],
)
def test_what_cannot_be_audited_is_refused(marked, cut, options, message):
    with pytest.raises(InputError, match=message):
        marked.select(cut).audit(**options)
