"""The portal, the command and Python write the same headers."""

from dataclasses import replace

import polars as pl
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.spectra.spectra import Origin
from oddstar.tables.credits import GAIA_CREDIT
from tests.pipeline.builds import QUICK, save, survey


def test_tables_have_one_header_whoever_writes_them(tmp_path, connect):
    credited = replace(survey(60), origin=Origin("Mock", credit="Thanks to the Mock team."))
    atlas, new = (
        oddstar.build(credited, tmp_path / "atlas", **QUICK),
        save(tmp_path / "new.npz", survey(2, 60)),
    )
    atlas.export(tmp_path / "python.parquet")
    atlas.score(new, out=tmp_path / "scores.parquet", skip_bad=True)
    for words in (
        ["export", atlas.path, "command.parquet"],
        ["score", atlas.path, new, "-o", "scored.parquet"],
    ):
        CliRunner().invoke(app, [*map(str, words[:-1]), str(tmp_path / words[-1])], catch_exceptions=False)
    reply = connect(atlas.path).post("exports/stars", json={"format": "parquet", "where": ""})
    (tmp_path / "portal.parquet").write_bytes(reply.content)
    header = {file.stem: pl.read_parquet_metadata(file) for file in tmp_path.glob("*.parquet")}
    header = {name: keys | {"creator": None} for name, keys in header.items()}  # A checksum of the file.
    assert header["python"] == header["command"] == header["portal"] and header["scores"] == header["scored"]
    for key in ("atlas", "build", "survey"):
        assert header["python"][key] == header["scores"][key]
    assert header["scores"]["credit"].splitlines() == [GAIA_CREDIT, header["python"]["credit"]]
