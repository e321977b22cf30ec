"""The manual is true: its examples run, its links lead somewhere, and it names real commands.

Every ``python`` block runs, and every ``oddstar`` line of a ``sh`` block, in a folder that holds a simulated
``survey.npz`` and its ``atlas``. The blocks of one page share that folder and their variables.
"""

import json
import re
import shlex
import shutil
import tomllib
import webbrowser
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import polars as pl
import pytest
from astropy.table import Table
from typer.main import get_command
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.portal.server import Server
from scripts import tutorial
from tests.archives.gaia_server import GaiaServer
from tests.archives.samp_hub import Hub
from tests.archives.simbad_server import SimbadServer

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMANDS = get_command(app).commands


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    for language, code in BLOCK.findall(text(page)):
        if language == "python":
            yield code
        elif language == "sh":
            lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())
            yield from (words[1:] for words in lines if words[:1] == ["oddstar"])


@pytest.fixture
def archives(monkeypatch):
    """Every address that an example can call is on loopback."""
    with GaiaServer(files=40, stars_per_file=2) as gaia, SimbadServer() as simbad:
        gaia.datalink_bins = 2401
        gaia.add_stars(5817850518933465216, 4296238438875177600)
        for name, value in gaia.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("ODDSTAR_SIMBAD_URLS", simbad.environment()["ODDSTAR_SIMBAD_URLS"])
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch, archives, writable_atlas_path, simulated_npz):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Server, "wait", lambda server: None)
    monkeypatch.setattr(webbrowser, "open", lambda url: True)
    shutil.copy(simulated_npz, "survey.npz")
    # Spectra that are not marked as simulated, since SIMBAD is never asked about those.
    Path("spectra").mkdir()
    with np.load(simulated_npz) as survey:
        ids = survey["source_id"][:200]
        np.savez(
            "spectra/mine.npz", source_id=ids, wavelength=survey["wavelength"], flux=survey["flux"][:200]
        )
        labels = {name: survey[name][:200] for name in ("ra", "dec", "parallax", "parallax_error", "bp_rp")}
        labels |= {name: survey[name][:200] for name in ("phot_g_mean_mag", "rv_expected_sig_to_noise")}
        pl.DataFrame({"obsid": ids, **labels}).write_csv("stars.csv")
    with Hub(tmp_path) as hub:
        hub.start_program("topcat")
        yield


def run(steps):
    """Run code and commands in order, and give the code's variables."""
    variables = {}
    for step in steps:
        if isinstance(step, str):
            exec(step, variables)
        else:
            free_port = ["--port", "0"] if step[0] == "serve" else []  # Other tests run meanwhile.
            result = CliRunner().invoke(app, step + free_port, catch_exceptions=False)
            assert result.exit_code == 0, (step, result.output)
    return variables


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(examples(page)) and page != tutorial.PAGE],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, folder):
    run(examples(page))


def test_the_notebook_is_the_tutorial():
    assert json.loads(text(tutorial.NOTEBOOK)) == json.loads(tutorial.notebook(text(tutorial.PAGE))), (
        "Run `python -m scripts.tutorial`."
    )


def test_the_notebook_ends_with_a_catalog_of_the_planted_emitters(folder, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", plt.close)
    cells = [cell.source for cell in nbformat.read(tutorial.NOTEBOOK, 4).cells if cell.cell_type == "code"]
    commands = [step for step in examples(tutorial.PAGE) if not isinstance(step, str)]
    atlas = run(cells + commands)["atlas"]
    planted = set(atlas.select("truth = 'calcium_emitter'").source_id)
    listed = set(Table.read("emitters.fits")["source_id"])
    assert len(planted & listed) > 0.7 * len(planted | listed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text(page))):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], name


def options_of(command):
    return {option for known in command.params for option in known.opts + known.secondary_opts}


def test_the_reference_has_every_command_and_only_real_options():
    synopses = dict(re.findall(r"^\| `oddstar (\S+)(.*?)`", text(DOCS / "commands.md"), re.MULTILINE))
    assert set(synopses) == set(COMMANDS)
    for name, synopsis in synopses.items():
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", synopsis)) <= options_of(COMMANDS[name]), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_an_option_in_the_text_belongs_to_some_command(page):
    real = set().union(*map(options_of, COMMANDS.values()))
    assert set(re.findall(r"`(--[a-z][\w-]*)", BLOCK.sub("", text(page)))) <= real


def test_the_api_reference_has_every_public_name():
    assert set(re.findall(r"^::: oddstar\.(\w+)$", text(DOCS / "api.md"), re.MULTILINE)) == set(
        oddstar.__all__
    )


def test_the_architecture_lists_the_layers_in_order_and_names_real_files():
    page = text(DOCS / "architecture.md")
    layers = tomllib.loads(text(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"][0]["layers"]
    packages = [layer for layer in layers if (ROOT / "src" / "oddstar" / layer).is_dir()]
    assert re.findall(r"^\| `(\w+)` ", page, re.MULTILINE) == packages
    for name in re.findall(r"`([\w/]+\.(?:py|tsx))`", page):
        assert any((ROOT / folder / name).exists() for folder in ("", "src/oddstar", "src/oddstar/metric")), (
            name
        )


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES if page.parent != ROOT and page.stem != "index"} <= set(
        re.findall(r"docs/[\w-]+\.md", text(ROOT / "README.md"))
    )
