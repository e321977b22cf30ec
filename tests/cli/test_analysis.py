import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app


@pytest.fixture
def atlas(writable_atlas_path):
    return oddstar.open(writable_atlas_path)


def run(command, atlas, *arguments, status=0):
    result = CliRunner().invoke(app, [command, str(atlas.path), *map(str, arguments)])
    assert result.exit_code == status, result.output
    return result


def test_measurements_become_columns_that_other_commands_cut_by(atlas):
    listed = run("measure", atlas, "--slope", "--width", 862, 862.6, "--name", "dib", "--level", 1).stdout
    assert "862-862.6 nm, continuum fixed at 1" in listed
    steepest = atlas.top(1, by="slope", where="dib_error > 0")["source_id"].item()
    assert str(steepest) in run("top", atlas, "-n", 1, "--by", "slope", "--where", "dib_error > 0").stdout
    assert "dib" not in run("measure", atlas, "--remove", "dib").stdout


def test_groups_are_found_saved_and_compared(atlas):
    found = run("find-groups", atlas, "--where", "abs_g < 5 AND bp_rp > 3", "--save", "cool")
    assert list(atlas.groups) == ["cool 1", "cool 2"]
    assert str(len(atlas.groups["cool 2"])) in found.stdout.splitlines()[2].split()
    compared = run("compare", atlas, "in_group('cool 1')", "in_group('cool 2')", "-n", 3)
    assert "slope" in compared.stdout
    assert "simulated" in compared.stderr


def test_a_stack_is_written_beside_a_broadened_model(atlas, tmp_path):
    wavelength = np.arange(845, 870, 0.002)
    model = np.c_[wavelength, 5 - 4 * np.exp(-0.5 * ((wavelength - 860) / 0.01) ** 2)]
    np.savetxt(tmp_path / "model.txt", model)
    run("stack", atlas, tmp_path / "stack.csv", "--where", "bp_rp < 1", "--model", tmp_path / "model.txt")
    table = pl.read_csv(tmp_path / "stack.csv")
    np.testing.assert_allclose(table["median"], atlas.select("bp_rp < 1").stack().median)
    deepest = table.sort("model").row(0, named=True)
    assert deepest["wavelength"] == pytest.approx(860)
    assert deepest["model"] == pytest.approx(1 - 0.8 * 0.01 / np.hypot(0.01, 860 / 11_500 / 2.355), abs=0.03)


def test_mutual_ranks_and_identical_groups_are_printed(atlas):
    star = atlas.stars.source_id[0]
    nearest = atlas.neighbors(star, 1)["source_id"].item()
    row = run("mutual", atlas, f"Gaia DR3 {star}", nearest).stdout.splitlines()[1].split()
    assert (row[0], row[1], row[3]) == (str(star), str(nearest), "1")
    assert len(run("identical", atlas).stdout.splitlines()) == 1 + len(atlas.identical_groups(limit=20))


def test_groups_and_labels_are_saved_listed_and_exported(atlas, tmp_path):
    first, second = atlas.stars.source_id[:2].tolist()
    (tmp_path / "ids.txt").write_text(f"{first}\n{second}\n12345\n")
    saved = run(
        "groups", atlas, "--save", "mine", "--ids", tmp_path / "ids.txt", "-o", tmp_path / "groups.csv"
    )
    assert "1 of the ids are not in the atlas: 12345" in saved.stderr
    assert pl.read_csv(tmp_path / "groups.csv")["source_id"].to_list() == [first, second]
    assert "yours" in run("groups", atlas, "--rename", "mine", "yours").stdout
    assert "yours" not in run("groups", atlas, "--delete", "yours").stdout
    run("labels", atlas, first, "--label", "interesting", "--note", "odd core")
    assert run("labels", atlas).stdout.splitlines()[1].split()[:4] == [
        str(first),
        "interesting",
        "odd",
        "core",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["measure", "--width", 8540, 8550], "vacuum nm"),
        (["measure", "--name", "x"], "--name goes with"),
        (["measure", "--map-quality", "--map", "other"], "no map 'other'"),
        (["compare", "bp_rp <"], "incomplete"),
        (["compare", "bp_rp > 99"], "both sides"),
        (["stack", "stack.png"], "table format"),
        (["groups", "--save", "x"], "--where CUT"),
        (["labels", "--label", "x"], "give its id"),
        (["mutual", 1, 2], "no star"),
    ],
)
def test_a_wrong_request_gets_one_message(simulated_atlas_path, arguments, message):
    result = run(arguments[0], oddstar.open(simulated_atlas_path), *arguments[1:], status=2)
    assert message in result.stderr
    assert not result.stdout


def test_several_stars_are_labeled_at_once_or_none_is(own):
    ids = own.stars.source_id[:3].tolist()
    run("labels", own, *ids, 77, "--star-class", "giant", status=2)
    assert own.labels.table().is_empty()
    run("labels", own, *ids, "--star-class", "giant")
    assert own.select("star_class = 'giant'").source_id.tolist() == ids
