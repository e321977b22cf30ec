"""Turn a survey's stellar spectra into an atlas: a map of what is alike and a ranking of what is odd."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddstar.archives.fetch import fetch as fetch
    from oddstar.atlas.atlas import Atlas as Atlas
    from oddstar.atlas.atlas import open as open
    from oddstar.atlas.building import build as build
    from oddstar.errors import InputError as InputError
    from oddstar.figures.preview import preview as preview
    from oddstar.figures.report import report as report
    from oddstar.formats.reading import read as read
    from oddstar.metric.estimator import UnsupervisedForest as UnsupervisedForest
    from oddstar.portal.notebook import show as show
    from oddstar.spectra.spectra import Spectra as Spectra

# Imported on first use, so that the command starts without loading NumPy or Numba.
_MODULES = {
    "Atlas": "atlas.atlas",
    "InputError": "errors",
    "Spectra": "spectra.spectra",
    "UnsupervisedForest": "metric.estimator",
    "build": "atlas.building",
    "fetch": "archives.fetch",
    "open": "atlas.atlas",
    "preview": "figures.preview",
    "read": "formats.reading",
    "report": "figures.report",
    "show": "portal.notebook",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'oddstar' has no attribute {name!r}")
    return getattr(import_module(f"oddstar.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
