"""No command writes over what it reads, or over what someone else wrote."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.errors import InputError
from tests.atlas.small_atlas import STARS, build_small, small_survey

WRITERS = [
    "export atlas {}",
    "stack atlas {}",
    "labels atlas -o {}",
    "groups atlas -o {}",
    "explain atlas 3 -o {}",
    "score atlas new.parquet -o {}",
]


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def make(folder):
    folder.mkdir()
    survey = small_survey()
    part = {"wavelength": survey.wavelength[500:1400], "flux": survey.flux[:, 500:1400]}
    np.savez(folder / "survey.npz", source_id=np.arange(STARS), **part)
    new = {"source_id": [7], "wavelength": part["wavelength"][None], "flux": part["flux"][:1]}
    pl.DataFrame(new).write_parquet(folder / "new.parquet")
    pl.DataFrame({"wavelength": part["wavelength"], "flux": part["flux"][0]}).write_csv(folder / "model.csv")
    pl.DataFrame({"source_id": range(STARS), "teff": 5000}).write_csv(folder / "stars.csv")
    atlas = build_small(folder / "atlas", folder / "survey.npz", catalog=folder / "stars.csv")
    atlas.labels.set(3, "interesting")
    atlas.groups.save("few", "source_id < 5")


@pytest.fixture
def catalog(made_once, tmp_path, monkeypatch):
    """The catalog of ``atlas``, in a working folder that holds a copy of that."""
    original = made_once("outputs", make)
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "work"))
    return original / "stars.csv"


@pytest.mark.parametrize("line", [*WRITERS, "families atlas --residuals {}"])
def test_the_atlas_and_its_catalog_are_never_written_over(catalog, line):
    for path in (catalog, next(Path("atlas").glob("stages/columns-*/columns.parquet"))):
        before = path.read_bytes()
        result = CliRunner().invoke(app, [*(word.format(path) for word in line.split()), "--force"])
        assert (result.exit_code, path.read_bytes()) == (2, before)
        assert "never written over" in result.stderr


@pytest.mark.parametrize("line", WRITERS)
def test_another_file_is_replaced_only_by_force_and_an_export_always(catalog, line):
    Path("mine.csv").write_text("thesis")
    assert "--force" in run(line.format("mine.csv")).stderr
    assert Path("mine.csv").read_text() == "thesis"
    assert run(line.format("mine.csv --force")).exit_code == run(line.format("mine.csv")).exit_code == 0
    assert "provenance" in Path("mine.csv").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "score atlas new.parquet -o new.parquet",
        "stack atlas model.csv --model model.csv",
        "groups atlas --save all --ids stars.csv -o stars.csv",
        "families atlas -o model.csv --residuals ./model.csv",
    ],
)
def test_a_commands_own_inputs_are_never_written_over(catalog, line):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert run(f"{line} --force").exit_code == 2
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_python_is_guarded_as_the_commands_are(catalog):
    atlas = oddstar.open("atlas")
    for export in (atlas.export, atlas.labels.export, atlas.groups.export, atlas.select().export_stack):
        with pytest.raises(InputError, match="is an input"):
            export(catalog, force=True)
    with pytest.raises(InputError, match="is an input"):
        atlas.select().export_stack("model.csv", model="model.csv", force=True)


def test_a_group_that_is_deleted_is_still_in_the_backup_of_that_command(catalog):
    run("groups atlas --delete few -o backup.csv")
    assert (len(pl.read_csv("backup.csv")), list(oddstar.open("atlas").groups)) == (5, [])


def test_damaged_spectra_do_not_lock_the_users_work_in(catalog):
    next(Path("atlas").glob("stages/*/flux.npy")).write_bytes(b"")
    assert "is damaged" in run("labels atlas -o labels.csv").stderr
    assert run("groups atlas -o groups.csv").exit_code == 0
    assert pl.read_csv("labels.csv").select("source_id", "label").rows() == [(3, "interesting")]
    assert sorted(pl.read_csv("groups.csv")["source_id"]) == [0, 1, 2, 3, 4]


def test_damaged_work_does_not_stop_a_listing(catalog):
    Path("atlas/user/work.sqlite").write_text("damaged " * 100)
    result = run("top atlas -n 3")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 4)
    assert "work.sqlite" in result.stderr


def test_a_report_is_made_again_unless_one_of_its_files_has_been_edited(catalog, monkeypatch):
    monkeypatch.setattr("oddstar.figures.report.report_files", lambda *_, **__: {"table-1.tex": b"ours"})
    line = "report atlas -o paper --where source_id<3 --spectra 1"
    assert run(line).exit_code == run(line).exit_code == 0
    Path("paper/table-1.tex").write_text("with my caption")
    assert "--force" in run(line).stderr
    assert Path("paper/table-1.tex").read_text() == "with my caption"
    assert run(f"{line} --force").exit_code == 0
    assert Path("paper/table-1.tex").read_text() == "ours"
