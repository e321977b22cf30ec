import csv
import html
import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.atlas import compare as comparing
from oddstar.atlas.crossmatch import crossmatch
from oddstar.cli.app import app
from oddstar.errors import InputError
from oddstar.figures.drawing.files import render
from oddstar.figures.exhibits import Omission, Table
from oddstar.figures.labels import NANOMETER
from oddstar.figures.methods import methods
from oddstar.figures.paper import classes, findings, overview, weirdest
from oddstar.figures.paper.differences import comparison, crossing, histograms
from oddstar.figures.plates import Subgroup
from oddstar.figures.report import read_models, report
from oddstar.formats.surveys.gaia import rvs_origin
from oddstar.simulate.survey import simulate
from oddstar.tables.credits import GAIA_CREDIT, SIMBAD_CREDIT
from oddstar.tables.journals import escape
from tests.archives.simbad_server import SimbadServer
from tests.atlas.small_atlas import build_small

LABEL = r"<img src=x> $\bad{ 5% & _"
NOTE = "=1+1\n\\input{notes}"
RED_SUPERGIANTS = findings.CLASSES[2]


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_command_writes_every_figure_and_keeps_users_text_as_text(writable_atlas_path, tmp_path):
    atlas, out, model = oddstar.open(writable_atlas_path), tmp_path / "out", tmp_path / "model$_$.txt"
    top = atlas.top(20, "weirdness")["source_id"].to_list()
    for star in top[:2]:
        atlas.labels.set(star, LABEL, NOTE)
    atlas.groups.save(LABEL, "bp_rp < 0.4 AND abs_g < 3")
    np.savetxt(model, np.column_stack([atlas.stars.wavelength, atlas.select("bp_rp < 0.4").stack().median]))
    before = files_of(writable_atlas_path)

    arguments = ["report", writable_atlas_path, "-o", out, "--model", model, "--vacuum", "--notes"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    assert result.stdout.strip() == str(out / "report.html")
    assert files_of(writable_atlas_path) == before
    page = (out / "report.html").read_text(encoding="utf-8")
    for figure in (*range(1, 4), *range(5, 12), *range(13, 18), "a1", "a2"):
        assert f'id="figure-{figure:0>2}"' in page
        assert (out / f"figure-{figure:0>2}.png").read_bytes().startswith(b"\x89PNG")
        assert (out / f"figure-{figure:0>2}.pdf").read_bytes().startswith(b"%PDF")
    assert all(source.startswith("data:image/png") for source in re.findall(r'src="([^"]*)', page))
    assert "These stars are simulated" in page and "truth" not in re.sub(r'src="[^"]*', "", page)
    assert html.escape(overview.MAIN_SEQUENCE) in page
    assert html.escape(LABEL) in page and LABEL not in page

    with (out / "table-1.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["source_id"]) for row in rows] == top
    assert (rows[0]["label"], rows[0]["note"]) == (LABEL, "'" + NOTE)
    latex = (out / "table-1.tex").read_text(encoding="utf-8")
    assert str(top[19]) in latex and escape(LABEL) in latex and r"\input" not in latex


def test_real_stars_without_a_gaia_catalog_get_the_figures_that_they_can(indo_us_atlas_path, tmp_path):
    for name in (".oddstar-report", "figure-05.png", "my-notes.txt"):
        (tmp_path / name).touch()
    page = report(indo_us_atlas_path, tmp_path).read_text(encoding="utf-8")
    assert "Left out: Figures 5 to 11.</b> The atlas has no abs_g or bp_rp" in page
    assert "<td>HD 172816</td>" in page and 'class="simulated"' not in page
    assert {"02", "13", "18", "a2"} <= {path.stem[-2:] for path in tmp_path.glob("figure-*.pdf")}
    assert not (tmp_path / "figure-05.png").exists() and (tmp_path / "my-notes.txt").exists()


def test_a_folder_of_other_files_and_a_useless_model_are_refused(simulated_atlas_path, tmp_path):
    (tmp_path / "figure-01.png").write_text("mine")
    with pytest.raises(InputError, match="holds no earlier report"):
        report(simulated_atlas_path, tmp_path)
    with pytest.raises(InputError, match="Cannot write the report"):
        report(simulated_atlas_path, tmp_path / "figure-01.png")
    np.savetxt(tmp_path / "blue.txt", np.column_stack([np.linspace(400, 500, 99), np.ones(99)]))
    with pytest.raises(InputError, match=r"Cannot overlay blue\.txt"):
        report(simulated_atlas_path, tmp_path / "out", models=[tmp_path / "blue.txt"])
    assert (tmp_path / "figure-01.png").read_text() == "mine" and not (tmp_path / "out").exists()


def test_the_red_supergiants_split_in_two_by_slope_and_template(simulated_atlas_path):
    atlas = oddstar.open(simulated_atlas_path)
    parts = classes.split_classes(atlas)[RED_SUPERGIANTS]
    assert len(parts.groups) == 2
    assert {row[0] for row in comparison(*parts.groups).rows[:2]} == {"slope", "rv_template_teff"}
    assert re.search(r"\(a\) Slope[^(]*do not overlap\.", histograms(atlas, RED_SUPERGIANTS, parts).caption)


def test_saved_groups_replace_the_automatic_split_unless_they_are_a_few_stars_or_all(writable_atlas_path):
    atlas = oddstar.open(writable_atlas_path)
    whole = atlas.select(RED_SUPERGIANTS.cut)
    atlas.groups.save("all of them", whole)
    atlas.groups.save("favorite", atlas.select_ids(whole.source_id[:1]))
    assert "HDBSCAN" in classes.split_classes(atlas)[RED_SUPERGIANTS].how
    atlas.groups.delete("favorite")
    atlas.groups.save("north", whole & atlas.select("dec > 0"))
    groups = classes.split_classes(atlas)[RED_SUPERGIANTS].groups
    assert [group.name for group in groups] == ["north", "The rest"]
    assert sum(len(group.stars) for group in groups) == len(whole)


@pytest.mark.parametrize(
    ("first", "second", "strays"),
    [
        ([1, 2], [3, 4], 0),
        ([3, 4], [1, 2], 0),
        ([1, 2, 9], [3, 4, 5], 1),
        ([1, 2], [2, 3], 1),
        ([1, 1], [1, 1], 2),
    ],
)
def test_overlap_is_counted_in_stars(first, second, strays):
    assert crossing(np.array(first), np.array(second)) == strays


def test_the_weirdest_are_gathered_by_label_then_type_then_rank():
    plain = [weirdest.Listed(rank, rank, 1, 0, 1, 1, "", None, None, None, None) for rank in range(1, 21)]
    assert [title for title, _ in weirdest.gather(plain)] == [
        f"ranks {i} to {i + 3}" for i in range(1, 21, 4)
    ]
    kinds = [(None, "Mira"), ("noisy", "Mira"), (None, "Mira"), ("noisy", None), (None, "S star")]
    typed = [replace(star, label=a, simbad_type=b) for star, (a, b) in zip(plain, kinds, strict=False)]
    figures = [(title, [star.rank for star in stars]) for title, stars in weirdest.gather(typed + plain[5:])]
    assert figures[:2] == [("Mira", [1, 3]), ("noisy", [2, 4])]
    assert sorted(rank for _, ranks in figures for rank in ranks) == list(range(1, 21))


@pytest.fixture(scope="module")
def posing_as_gaia(tmp_path_factory):
    """Simulated spectra passed off as Gaia's, with three of the paper's ids and six copies of one star."""
    spectra = replace(simulate(200, seed=4), origin=rvs_origin(simulated=False))
    spectra.source_id[:3] = list(findings.WEIRDEST)[:3]
    spectra.columns["rv_expected_sig_to_noise"][2] = 30
    spectra.flux[10:16] = spectra.flux[10]
    return oddstar.build(spectra, tmp_path_factory.mktemp("gaia") / "atlas", trees=32)


def test_a_gaia_atlas_is_checked_against_the_papers_ranks_and_counts(posing_as_gaia, simulated_atlas_path):
    _, counts, ranks = findings.reproduction(posing_as_gaia, classes.split_classes(posing_as_gaia)).exhibits
    assert counts.rows[0] == ["Stars", "312,295", "199"]
    order = posing_as_gaia.top(199, "weirdness")["source_id"].to_list()
    assert ranks.rows[0][1:4] == ["4296238438875177600", "Mira", str(order.index(4296238438875177600) + 1)]
    assert ranks.rows[2][3].startswith("dropped") and ranks.rows[3][3] == "not in the input"
    (omission,) = findings.reproduction(oddstar.open(simulated_atlas_path), {}).exhibits
    assert isinstance(omission, Omission)


def test_the_largest_group_of_identical_stars_gets_figure_12(posing_as_gaia):
    (plate,) = overview.identical_stars(posing_as_gaia, NANOMETER).exhibits
    assert f"{posing_as_gaia.identical_groups()['stars'].max()} stars" in plate.caption
    assert render(plate.draw, plate.inches, ["pdf"])[0].startswith(b"%PDF")


def test_methods_give_the_atlas_own_settings_and_credits(posing_as_gaia):
    settings, credits = methods(posing_as_gaia, NANOMETER, simbad=True)
    text = " ".join(paragraph for paragraph in settings.exhibits if not isinstance(paragraph, Table))
    assert "199 spectra (Gaia RVS). Of the 200 that were read" in text and "forest of 32 trees" in text
    assert {GAIA_CREDIT, SIMBAD_CREDIT} <= set(credits.exhibits)


def test_table_1_has_simbads_types_and_tells_no_match_from_not_asked(posing_as_gaia):
    rows = posing_as_gaia.select().ranked_rows(limit=2)
    with SimbadServer() as simbad:
        simbad.add("V* R Leo", "Mi*", ids=[f"Gaia DR3 {posing_as_gaia.stars.source_id[rows[0]]}"])
        crossmatch(posing_as_gaia.stars, rows, settings=simbad.settings())
    table = weirdest.as_table(posing_as_gaia, weirdest.weirdest_stars(posing_as_gaia))
    types = [row[table.header.index("SIMBAD type")] for row in table.rows[:3]]
    assert types == ["Mira Variable", "(no match)", "(not asked)"]


def test_table_1_has_no_notes_unless_they_are_asked_for(own):
    own.labels.set(own.top(1, "weirdness")["source_id"][0], LABEL, NOTE)
    first = weirdest.weirdest_stars(own)[0]
    assert (first.label, first.note) == (LABEL, None)


def test_a_forest_of_one_tree_gets_a_table_without_errors(tmp_path):
    atlas = build_small(tmp_path / "atlas", trees=1)
    table = weirdest.as_table(atlas, weirdest.weirdest_stars(atlas))
    assert table.rows[0][2] == f"{atlas.column('weirdness').max():.3f}"


def test_a_table_of_medians_says_when_they_are_those_of_a_sample(simulated_atlas_path, monkeypatch):
    atlas = oddstar.open(simulated_atlas_path)
    groups = [Subgroup(cut, "#000000", atlas.select(cut)) for cut in ("bp_rp < 1", "bp_rp > 1")]
    assert "at most" not in comparison(*groups).caption
    monkeypatch.setattr(comparing, "COMPARED_STARS", 50)
    assert "at most 50 stars of each group" in comparison(*groups).caption


def test_what_was_assumed_of_a_model_is_said(simulated_atlas_path, tmp_path, capsys):
    atlas, model = oddstar.open(simulated_atlas_path), tmp_path / "model.txt"
    np.savetxt(model, np.column_stack([np.linspace(840, 880, 999), np.ones(999)]))
    for read in (atlas.overlay, lambda path: read_models(atlas, [path])):
        read(model)
        assert "vacuum" in capsys.readouterr().err
    arguments = [
        "report",
        atlas.path,
        "-o",
        tmp_path / "out",
        "--model",
        model,
        "--wavelength-unit",
        "angstrom",
    ]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 2  # 84 to 88 nm.
