import polars as pl
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def atlas(simulated_atlas_path):
    return oddstar.open(simulated_atlas_path, read_only=True)


@pytest.fixture(scope="module")
def oddest(atlas):
    return atlas.top(1, by="surprise")["source_id"][0]


def test_explain_prints_ranks_and_a_verdict_and_writes_the_spectra(atlas, oddest, tmp_path):
    result = run("explain", atlas.path, oddest, "-o", tmp_path / "star.parquet")
    assert result.stdout.startswith(f"{oddest}\nOddness:")
    assert "rank 1 of 1,500" in result.stdout
    assert str(atlas.explain(oddest)) in result.stdout
    assert "simulated" in result.stderr
    assert pl.read_parquet(tmp_path / "star.parquet").equals(atlas.explain(oddest).table())


def test_families_lists_them_and_writes_members_and_residuals(atlas, tmp_path):
    members, residuals = tmp_path / "members.parquet", tmp_path / "residuals.parquet"
    result = run("families", atlas.path, "--count", 4, "-o", members, "--residuals", residuals)
    families = atlas.families(count=4)
    assert all(family.description in result.stdout for family in families)
    assert pl.read_parquet(members).filter(family=1)["source_id"].to_list() == families[0].source_id.tolist()
    assert pl.read_parquet(residuals)["family_2"].to_list() == families[1].residual.tolist()


def test_a_label_reorders_the_queue_toward_the_stars_most_like_it(writable_atlas_path, atlas):
    star = atlas.families()[1].source_id[0]
    run("labels", writable_atlas_path, star, "--label", "interesting")
    like, queue = (
        run(*command, "-n", 1).stdout.splitlines()[1].split()[0]
        for command in (("more-like", writable_atlas_path, star), ("queue", writable_atlas_path))
    )
    assert {int(like), int(queue)} <= set(atlas.families()[1].source_id[1:].tolist())


@pytest.mark.parametrize(
    "arguments", [("explain", "77"), ("more-like", "4.2e18"), ("families", "--count", 1)]
)
def test_bad_input_gets_one_line_and_status_two(atlas, arguments):
    result = run(arguments[0], atlas.path, *arguments[1:])
    assert result.exit_code == 2
    assert result.stderr.splitlines()[-1].startswith("Error: ")
