"""The commands that build an atlas and read it, as a user calls them."""

import json
import re
import subprocess
import sys

import numba
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from oddstar.cli.app import app
from oddstar.cli.compiling import announce_compiling
from oddstar.cli.printing import print_table
from oddstar.store.stars import Stars
from tests.pipeline.builds import save, snapshot, survey

QUICK = ["--window", 853.5, 855.5, "--trees", 6]


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def cells(result):
    header, *rows = (re.split(" {2,}", line.strip()) for line in result.stdout.splitlines())
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def test_every_forest_and_map_setting_reaches_the_atlas(tmp_path):
    forest = {"max_features": 0.5, "min_samples_split": 9, "max_real": 55, "fake_share": 1.0}
    options = [part for name, value in forest.items() for part in (f"--{name.replace('_', '-')}", value)]
    options += [
        "--map-neighbors",
        7,
        "--min-dist",
        0.1,
        "--max-fit",
        52,
        "--seed",
        4,
        "--normalize",
        "median",
    ]
    built = run("build", save(tmp_path / "in.npz", survey(60)), "-o", tmp_path / "atlas", *QUICK, *options)
    assert (built.exit_code, built.stdout) == (0, "") and "Training: done" in built.stderr
    facts = json.loads(run("info", tmp_path / "atlas", "--json").stdout)
    assert (forest | {"trees": 6, "training_stars": 55}).items() <= facts["forest"].items()
    assert facts["maps"] == {"default": {"neighbors": 7, "min_dist": 0.1, "max_fit": 52}}
    assert (facts["seed"], facts["normalization"], facts["bins"]) == (4, ["median"], 200)


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    good = save(folder / "good.npz", survey(60))
    save(folder / "few.npz", survey(10))
    (folder / "empty.npz").touch()
    (folder / "cut.npz").write_bytes(good.read_bytes()[:500_000])
    (folder / "page.csv").write_text("<!DOCTYPE html><p>Down for maintenance</p>")
    assert run("build", good, "-o", folder / "atlas", *QUICK).exit_code == 0
    return folder


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("absent.npz", [], "No such file"),
        ("empty.npz", [], "empty"),
        ("cut.npz", [], "cut short"),
        ("page.csv", [], "web page"),
        ("few.npz", [], "too few stars (10)"),
        ("good.npz", ["--min-snr", 9000], "the cuts leave none of 60 stars"),
        ("good.npz", ["--window", 8475, 8685], "--window"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(faults, tmp_path, name, options, cause):
    before = snapshot(faults)
    for out in (faults / "atlas", tmp_path / "new"):
        result = run("build", faults / name, "-o", out, *options)
        message = result.stderr.splitlines()[-1]
        assert (result.exit_code, result.stdout, result.stderr.count("Error")) == (2, "", 1)
        assert name in message and cause in message
    assert snapshot(faults) == before and not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "options",
    [
        ["--window", 860, 850],
        ["--window", "nan", 850],
        ["--min-snr", -1],
        ["--trees", 0],
        ["--seed", -1],
        ["--map-name", "../up"],
        ["--id-column", "obsid"],
        ["--velocity-column", "rv", "--no-rest-frame"],
    ],
)
def test_an_impossible_setting_is_refused_before_anything_is_written(faults, tmp_path, options):
    result = run("build", faults / "good.npz", "-o", tmp_path / "new", *options)
    assert result.exit_code == 2 and result.stderr.startswith("Error: ") and not (tmp_path / "new").exists()


def test_info_gives_counts_times_and_each_dropped_row(tmp_path):
    spectra = survey(60)
    spectra.flux[4] = np.nan
    run("build", save(tmp_path / "in.npz", spectra), "-o", tmp_path / "atlas", *QUICK)
    lines = [" ".join(line.split()) for line in run("info", tmp_path / "atlas").stdout.splitlines()]
    assert {"stars 59", "over 20% of the window is missing 1", "seconds", "trees 6"} <= set(lines)
    (row,) = json.loads(run("info", tmp_path / "atlas", "--dropped", "--json").stdout)
    assert row["source_id"] == str(spectra.source_id[4])
    assert row["source_id"] in run("info", tmp_path / "atlas", "--dropped").stdout


def test_top_lists_exact_ids_in_order_and_says_that_they_are_simulated(simulated_atlas_path):
    table = Stars(simulated_atlas_path).table()
    result = run("top", simulated_atlas_path, "-n", 5, "--by", "surprise", "--where", "bp_rp < 1")
    expected = table.filter(pl.col("bp_rp") < 1).sort("surprise_rank")["source_id"][:5]
    assert cells(result)["source_id"] == tuple(map(str, expected)) and "simulated" in result.stderr


def test_neighbors_takes_a_designation_and_lists_exact_ids(simulated_atlas_path):
    stars = Stars(simulated_atlas_path)
    result = run("neighbors", simulated_atlas_path, f"Gaia DR3 {stars.source_id[7]}", "-k", 4)
    assert cells(result)["source_id"] == tuple(map(str, stars.source_id[stars.nearest(7, 4)[0]]))


def test_export_writes_the_stars_of_a_cut(simulated_atlas_path, tmp_path):
    assert (
        run("export", simulated_atlas_path, tmp_path / "hot.parquet", "--where", "bp_rp < 1").exit_code == 0
    )
    expected = Stars(simulated_atlas_path).table().filter(pl.col("bp_rp") < 1)
    assert pl.read_parquet(tmp_path / "hot.parquet").select(expected.columns[:4]).equals(expected[:, :4])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["neighbors", 12], "has no star 12"),
        (["neighbors", "4.29624E+18"], "digits may have been lost"),
        (["top", "--by", "mass"], "mass"),
        (["top", "--where", "snr < 0"], "no star"),
        (["export", "none.csv", "--where", "snr < 0"], "No star"),
        (["export", "stars.xlsx"], "table format"),
        (["map", "absent", "--remove"], "Cannot remove"),
    ],
)
def test_a_question_without_an_answer_gets_its_cause(faults, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    result = run(arguments[0], faults / "atlas", *arguments[1:])
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert cause in result.stderr


@pytest.mark.parametrize("command", ["info", "top"])
def test_a_folder_that_is_no_atlas_is_named(tmp_path, command):
    assert "is not an atlas" in run(command, tmp_path).stderr
    assert "does not exist" in run(command, tmp_path / "absent").stderr


def test_score_prints_or_writes_the_same_stars(faults, tmp_path):
    printed = cells(run("score", faults / "atlas", faults / "few.npz"))
    run("score", faults / "atlas", faults / "few.npz", "-o", tmp_path / "scores.csv")
    written = pl.read_csv(tmp_path / "scores.csv")
    assert printed["source_id"] == tuple(map(str, written["source_id"]))
    np.testing.assert_allclose(np.array(printed["weirdness"], float), written["weirdness"], atol=1e-4)


def test_the_demo_builds_simulated_stars_and_never_replaces_real_ones(tmp_path, faults):
    assert run("demo", "--stars", 60, "-o", tmp_path / "demo", "--no-serve").exit_code == 0
    stars = Stars(tmp_path / "demo")
    assert (len(stars), stars.origin.simulated, stars.forest.trees) == (60, True, 500)
    assert "which the demo would replace" in run("demo", "-o", faults / "atlas", "--no-serve").stderr


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    double = numba.njit(lambda x: 2 * x)
    for expected in (1, 0):
        with announce_compiling():
            assert (double(1), double(1.5)) == (2, 3)
        assert capsys.readouterr().err.count("Compiling") == expected


def test_text_from_a_catalog_cannot_steer_the_terminal(capsys):
    print_table(pl.DataFrame({"name": ["a\x1b[2J\nb", None]}))
    assert capsys.readouterr().out == "name\na [2J b\n-\n"


@pytest.mark.parametrize(
    ("arguments", "light"),
    [(["--help"], True), (["info", "{}"], True), (["top", "{}"], False), (["neighbors", "{}", "ID"], False)],
)
def test_quick_commands_import_no_slow_library(simulated_atlas_path, arguments, light):
    star = str(Stars(simulated_atlas_path).source_id[0])
    words = [star if word == "ID" else word.format(simulated_atlas_path) for word in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "oddstar", *words]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    slow = {"numba", "scipy", "sklearn", "astropy", "matplotlib", "sqlglot", "fastapi"}
    assert "typer" in imported and not imported & (slow | {"numpy", "polars"} if light else slow)
