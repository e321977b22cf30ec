"""The fields that a manifest of format 1 must have.

A validation library would take longer to import than ``oddstar info`` takes to run.
"""

from typing import Any

_NUMBER = int | float
_EACH = "*"
"""Stands for every key of a mapping whose keys vary. A list of one shape stands for any number of them."""

SHAPE = {
    "build_id": str,
    "created": str,
    "stars": int,
    "bins": int,
    "gaia_ids": bool,
    "has_errors": bool,
    "origin": {
        **dict.fromkeys(("survey", "normalization", "credit"), str),
        **dict.fromkeys(("gaia_rvs", "simulated", "observed_frame", "rest_frame"), bool),
        "resolving_power": _NUMBER | None,
        "assumptions": [str],
    },
    "settings": {
        "window": list | None,
        "min_snr": _NUMBER | None,
        "normalize": str | None,
        "rest_frame": int | None,
        "velocity_column": str | None,
        "read": {"air": int | None, "wavelength_unit": str | None, "grid": list | None, "skip_bad": int},
        "forest": dict.fromkeys(
            ("trees", "max_features", "min_samples_split", "max_real", "fake_share"), _NUMBER
        ),
        "seed": int,
    },
    "preparation": {
        "window": [_NUMBER],
        "resampled": bool,
        "grid_is_inherited": bool,
        "normalization": [str],
        "snr_source": str | None,
        "min_snr": _NUMBER,
    },
    "inputs": {"paths": [str], "files": int, "skipped": [str]},
    "catalog": {
        "files": [str],
        "id_column": str | None,
        "stars_matched": int | None,
        "min_parallax_over_error": _NUMBER,
        "stars_left_empty": {_EACH: int},
    },
    "counts": {"read": int, "dropped": {_EACH: int}, "shifted": int, "with_gaps": int},
    "notes": [str],
    "forest": {"training_stars": int, "held_out_accuracy": _NUMBER | None},
    "maps": {"default": dict, _EACH: dict.fromkeys(("neighbors", "min_dist", "max_fit"), _NUMBER)},
    "stages": dict.fromkeys(("columns", "forest", "leaves", "map:default", _EACH), str),
    "parts": [{"folder": str, "start": int, "stop": int}],
    "columns": dict.fromkeys(("source_id", "weirdness", "map_x", "map_y", _EACH), str),
    "units": {_EACH: str},
    "files": {_EACH: int},
    "seconds": {_EACH: _NUMBER},
    "reused": [str],
    "libraries": {_EACH: str},
}

_ABSENT = object()


def misfit(value: Any, shape: Any, place: str = "") -> str | None:
    """The path of the first field that is missing or of the wrong type, such as ``/counts/read``."""
    if not isinstance(shape, dict | list):
        return None if isinstance(value, shape) else place
    if not isinstance(value, type(shape)):
        return place
    if isinstance(value, list):
        fields = [(str(index), item, shape[0]) for index, item in enumerate(value)]
    else:
        expected = dict(shape)
        each = expected.pop(_EACH, object)
        fields = [(key, value.get(key, _ABSENT), inner) for key, inner in expected.items()]
        fields += [(key, item, each) for key, item in value.items()]
    return next(filter(None, (misfit(item, inner, f"{place}/{key}") for key, item, inner in fields)), None)
