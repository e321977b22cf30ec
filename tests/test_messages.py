"""What the library tells its user, in Python, in the command and in the portal."""

import logging

import pytest
from typer.testing import CliRunner

from oddstar.cli.app import app
from oddstar.option_names import as_controls, as_flags
from oddstar.progress import say, track, warn
from tests.pipeline.builds import bare, save, survey


@pytest.mark.parametrize(
    ("written", "flag"),
    [
        ("`min_snr=`", "--min-snr"),
        ("`skip_bad=True`", "--skip-bad"),
        ("`rest_frame=False`", "--no-rest-frame"),
        ("`air=False`", "--vacuum"),
        ("`normalize='median'`", "--normalize median"),
        ("`oddstar top`", "`oddstar top`"),
    ],
)
def test_the_command_names_an_option_by_its_flag(written, flag):
    assert as_flags(f"Use {written}.") == f"Use {flag}."


def test_the_portal_names_a_control_where_it_has_one():
    assert as_controls("`top=` or `min_snr=`", {"top": "Stars"}) == "“Stars” or --min-snr"


def test_the_loggers_level_hides_progress_and_then_notes(capsys, caplog):
    for level, shown in ((logging.INFO, 3), (logging.WARNING, 1), (logging.ERROR, 0)):
        with caplog.at_level(level, "oddstar"), track("Work", 1):
            say("100% going on")
            warn("assumed")
        assert len(capsys.readouterr().err.splitlines()) == shown


def test_a_quiet_command_shows_only_notes_with_flags_and_leaves_python_as_it_was(tmp_path, capsys):
    file = save(tmp_path / "in.npz", bare(survey(60)))
    (tmp_path / "empty.npz").touch()
    words = ["-q", "build", file, tmp_path / "empty.npz", "-o", tmp_path / "atlas", "--trees", 2]
    assert "Add --skip-bad" in CliRunner().invoke(app, list(map(str, words))).stderr
    said = CliRunner().invoke(app, [*map(str, words), "--skip-bad"]).stderr
    assert "empty.npz" in said and "done" not in said
    say("`min_snr=`")
    assert capsys.readouterr().err == "`min_snr=`\n"
