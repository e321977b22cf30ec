"""Atlases that last as long as one measurement."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import oddstar
from oddstar.atlas.atlas import Atlas


@contextmanager
def atlas_of(inputs: Any, **settings: Any) -> Iterator[Atlas]:
    """Built quietly, in a temporary folder. It has 100 trees, which matter to weirdness alone."""
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield oddstar.build(inputs, Path(folder) / "atlas", **{"trees": 100} | settings)
