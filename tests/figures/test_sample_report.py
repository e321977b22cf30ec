import base64
import html
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from astropy.table import Table
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.discovery.explanation import Defect
from oddstar.errors import InputError
from oddstar.figures.labels import unit_named
from oddstar.figures.methods import without_advice
from oddstar.figures.panels.curves import explanation_panel
from oddstar.figures.sample.choice import choose_sample
from oddstar.figures.sample.listing import listing
from oddstar.simulate.survey import simulate
from oddstar.spectra.spectra import Origin
from oddstar.tables.journals import escape

NAME = r"<b>V* $R\Leo & co"
SECRET = "ask Pat about this"
CUT = "height != -5"


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    """Simulated spectra moved to H alpha, with a column of names and a note on each star."""
    spectra = simulate(120, seed=2)
    names = np.array([NAME, "", *(f"star {i}" for i in range(2, 120))])
    origin = Origin(assumptions=("The unit was taken to be nm; `wavelength_unit=` sets it.",))
    columns = {"name": names, "height": -np.arange(120.0)}
    moved = replace(spectra, wavelength=spectra.wavelength - 200, columns=columns, origin=origin)
    built = oddstar.build(moved, tmp_path_factory.mktemp("sample") / "atlas", trees=10)
    built.labels.set(spectra.source_id[0], "Mira", SECRET)
    return built


def readable(folder):
    """The words of a report's page, and all its tables, also those inside the page."""
    page = (folder / "report.html").read_text(encoding="utf-8")
    tables = [base64.b64decode(data) for data in re.findall('octet-stream;base64,([^"]*)', page)]
    assert sorted(tables) == sorted(path.read_bytes() for path in folder.glob("table-1.*"))
    return html.unescape(re.sub("<[^>]*>", " ", page.partition("<body>")[2])), b"".join(tables).decode()


def test_the_command_reports_a_sample_by_name_in_angstroms_and_without_notes(atlas, tmp_path):
    options = ["--where", CUT, "--by", "height", "--unit", "angstrom", "--spectra", "2"]
    CliRunner().invoke(
        app, ["report", str(atlas.path), "-o", str(tmp_path), *options], catch_exceptions=False
    )

    words, tables = readable(tmp_path)
    page, ids = (tmp_path / "report.html").read_text(encoding="utf-8"), atlas.top(2, "height")["source_id"]
    assert NAME not in page and all(link.startswith("data:") for link in re.findall(r'src="([^"]*)', page))
    assert f"1. {NAME} ({ids[0]})" in words and f"2. {ids[1]}" in words and page.count('class="card"') == 2
    assert unit_named("angstrom").reword(atlas.explain(ids[0]).summary) in words
    assert "Mira" in words and SECRET not in words + tables
    assert "taken to be nm." in words
    assert not re.search(r"Ca II|\d nm|--[a-z]|`", words.partition("Spectra")[2].replace("nm.", ""))

    saved = Table.read(tmp_path / "table-1.ecsv")
    assert sorted(saved["source_id"]) == sorted(atlas.select(CUT).source_id)
    assert len(Table.read(tmp_path / "table-1.mrt", format="ascii.mrt")) == len(saved)
    assert saved.meta["selection"] == CUT
    assert escape(NAME) in (tmp_path / "table-1.tex").read_text(encoding="utf-8")


def test_notes_are_in_a_report_when_asked_for_and_leave_with_the_next(atlas, tmp_path):
    oddstar.report(atlas, tmp_path, where=atlas.select("label = 'Mira'"), spectra=0, notes=True)
    assert all(SECRET in text for text in readable(tmp_path))
    oddstar.report(atlas, tmp_path, where="note IS NOT NULL", spectra=0)
    assert not any(SECRET in text for text in readable(tmp_path))


def test_the_report_has_the_last_audit_of_its_cut_and_else_says_that_there_is_none(atlas, tmp_path):
    sample = atlas.select("surprise > 2")
    oddstar.report(atlas, tmp_path, where=sample, spectra=0)
    assert "completeness and purity are not known" in readable(tmp_path)[0]
    audit = sample.audit(line=(660, 0.1), strengths=[0.01, 0.5], trials=20, draw=3)
    oddstar.report(atlas, tmp_path, where=sample, spectra=0, unit="angstrom")
    words = readable(tmp_path)[0]
    assert unit_named("angstrom").reword(audit.summary) in words and "6600 Å" in words
    assert all(
        f"{found} of {trials}" in words for found, trials in audit.completeness["recovered", "trials"].rows()
    )
    assert (tmp_path / "figure-03.pdf").exists()


def test_a_stars_defects_are_shaded_if_they_lie_at_a_wavelength(atlas):
    defects = Defect("cosmic ray", 650.0, 650.1, ""), Defect("ripple", np.nan, np.nan, "")
    why = replace(atlas.explain(atlas.stars.source_id[0]), defects=defects)
    assert [(span.low, span.high) for span in explanation_panel(why).spans if span.name == "Defect"] == [
        (650, 650.1)
    ]


def test_a_rank_is_listed_from_its_first(atlas):
    table = listing(choose_sample(atlas, "", "weirdness_rank", names="source_id"), unit_named("nm"))
    assert [row[1] for row in table.rows] == atlas.top(200, "weirdness")["source_id"].cast(
        pl.String
    ).to_list()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "height > 1"}, "No star meets"),
        ({"by": "heigth"}, "Did you mean height"),
        ({"where": "", "unit": "inch"}, "nm, angstrom or micron"),
        ({"where": "", "spectra": -1}, "0 to 500"),
        ({"names": "name"}, "for a sample"),
    ],
)
def test_a_wrong_choice_is_refused_before_anything_is_written(atlas, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        oddstar.report(atlas, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("stored", "printed"),
    [
        ("Not stated: taken to be in air; see --vacuum.", "Not stated: taken to be in air."),
        ("They run from 1 to 2 nm, as --grid says.", "They run from 1 to 2 nm."),
        ("The wavelengths are those of `grid=`.", ""),
        ("Only the arms were read, not the exposures.", "Only the arms were read, not the exposures."),
    ],
)
def test_methods_say_what_was_assumed_and_not_how_to_change_it(stored, printed):
    assert without_advice(stored) == printed
