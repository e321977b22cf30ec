"""Fixtures that tests of several packages share."""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import oddstar
from oddstar.simulate.writing import write_survey
from tests.atlas.marked_atlas import build_marked
from tests.atlas.small_atlas import build_small


@pytest.fixture(scope="session")
def real_data():
    """The folder of real spectra and catalogs, which the project may not redistribute."""
    folder = os.environ.get("ODDSTAR_TEST_DATA")
    if not folder:
        pytest.skip("needs real spectra: set ODDSTAR_TEST_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """``made_once(name, make)`` calls ``make(path)`` once for the whole run, also under pytest-xdist."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def once(name, make):
        path, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                make(path)
                done.touch()
        return path

    return once


@pytest.fixture(scope="session")
def simulated_npz(made_once):
    """A file of 1,500 simulated stars, all above the S/N cut, with their catalog and ``truth``."""
    return made_once("simulated.npz", lambda path: write_survey(path, 1500, 0))


@pytest.fixture(scope="session")
def simulated_atlas_path(made_once, simulated_npz):
    """The folder of their atlas, with 64 trees. Tests share it: to write, take `writable_atlas_path`."""
    return made_once("simulated-atlas", lambda path: oddstar.build(simulated_npz, path, trees=64))


@pytest.fixture
def writable_atlas_path(simulated_atlas_path, tmp_path):
    """One test's own copy of the simulated atlas."""
    return Path(shutil.copytree(simulated_atlas_path, tmp_path / "atlas"))


@pytest.fixture(scope="session")
def indo_us_atlas_path(made_once, real_data):
    """The shared folder of the atlas of 912 real stars, with the paper's window and settings."""
    spectra = real_data / "indo-us" / "indo-us.npz"
    return made_once("indo-us-atlas", lambda path: oddstar.build(spectra, path, window=(847.5, 868.5)))


@pytest.fixture(scope="session")
def small(made_once):
    """The atlas of `small_survey`, which tests share."""
    return oddstar.open(made_once("small-atlas", build_small), read_only=True)


@pytest.fixture
def own(small, tmp_path):
    """One test's own copy of it."""
    return oddstar.open(shutil.copytree(small.path, tmp_path / ("own #1" if os.name == "nt" else "own #1?")))


@pytest.fixture(scope="session")
def marked(made_once):
    """The atlas of `marked_survey`, which tests share."""
    return oddstar.open(made_once("marked-atlas", build_marked), read_only=True)


@pytest.fixture
def own_marked(marked, tmp_path):
    """One test's own copy of it."""
    return oddstar.open(shutil.copytree(marked.path, tmp_path / "marked"))
