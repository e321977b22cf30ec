import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app


@pytest.fixture
def star(tmp_path):
    """H alpha in air, under a name that does not say so."""
    angstroms = 6550 + 0.1 * np.arange(250)
    flux = 1 - 0.8 * np.exp(-0.5 * ((angstroms - 6562.8) / 0.3) ** 2)
    table = np.c_[angstroms, flux, flux / 50, angstroms < 6551, flux]
    np.savetxt(tmp_path / "star.txt", table, header="wave flux err dq weight")
    return tmp_path / "star.txt"


def test_a_preview_tells_what_was_taken_assumed_and_left_unused(star):
    facts = oddstar.preview(star).facts
    assert (facts["id"], facts["flux"], facts["error"]) == ("the file's name: star", "flux", "err")
    assert facts["wavelength"].startswith("wave: 250 bins from 655.1810")
    assert facts["mask"].startswith("dq not 0") and "10 bins" in facts["mask"]
    assert facts["unused"] == ["weight"]
    assert any("taken to be in air" in line for line in facts["assumed"])


def test_the_picture_shows_a_wrong_medium(star, tmp_path):
    def miss(air):
        """By how many dots the deepest point of the close-up lies beside the blue mark."""
        oddstar.preview(star, tmp_path / "star.png", air=air)
        picture = imread(tmp_path / "star.png")
        inside = picture[int(0.62 * len(picture)) : int(0.88 * len(picture)), 130:-50, :3]
        mark = (inside[..., 2] - inside[..., 0] > 0.5).sum(axis=0).argmax()
        rows, columns = np.nonzero(inside.max(axis=2) < 0.35)
        return columns[rows > rows.max() - 5].mean() - mark

    assert abs(miss(True)) < 10
    assert miss(False) < -80


def test_the_command_names_flags_and_writes_over_nothing(star, tmp_path):
    shown = CliRunner().invoke(app, ["preview", str(star), "--columns", "ivar=weight"])
    assert "weight, an inverse variance" in shown.stdout
    assert "--vacuum" in shown.stdout
    (tmp_path / "mine.png").write_text("mine")
    refused = CliRunner().invoke(app, ["preview", str(star), "-o", str(tmp_path / "mine.png")])
    assert (refused.exit_code, (tmp_path / "mine.png").read_text()) == (2, "mine")
