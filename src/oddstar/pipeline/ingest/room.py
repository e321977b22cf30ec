"""Refusing at once a build that cannot fit in memory or on disk.

The figures are lower bounds, so that no build is refused that could finish.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
from rich.filesize import decimal

from oddstar.errors import InputError
from oddstar.pipeline.ingest.inputs import InMemory, Input, is_large, shuffled
from oddstar.pipeline.ingest.prepare import ReadPlan, prepare_source
from oddstar.pipeline.scores import SCORES
from oddstar.pipeline.settings import BuildSettings
from oddstar.progress import warn

_WORTH_A_LOOK = 200e6
"""Bytes. Fewer are read sooner than it is worth guessing what they hold."""
_SAMPLED_FILES = 16
_SAMPLING_MARGIN = 0.8
_LOOSEST_PACKING = 3
"""No format takes more than this many times the bytes of its values as float32."""


def check_before_reading(
    root: Path, sources: Sequence[Input], reading: ReadPlan, settings: BuildSettings
) -> None:
    """`check_room` for the stars that a few of the files let one expect."""
    total = sum(source.size for source in sources)
    if total < _WORTH_A_LOOK:
        return
    sample = shuffled(sources)[:_SAMPLED_FILES]
    try:
        _check_by(sample[:1], total, root, reading, settings)
    except InputError:  # One file may be richer than the rest.
        _check_by(sample, total, root, reading, settings)


def _check_by(
    sample: Sequence[Input], total: int, root: Path, reading: ReadPlan, settings: BuildSettings
) -> None:
    seen = stars = arrays = 0.0
    for source in sample:
        with suppress(InputError):  # Reading will name the file.
            batches = list(islice(prepare_source(reading, source), 1 if is_large(source) else None))
            packing = 1 if isinstance(source, InMemory) else _LOOSEST_PACKING
            seen += packing * sum(batch.size for batch in batches) if is_large(source) else source.size
            for batch in batches:
                stars += (stored := int(batch.log["stored"].sum()))
                arrays += stored * (1 if batch.prepared.flux_error is None else 2)
    if seen:
        scale, bins = _SAMPLING_MARGIN * total / seen, len(reading.preparation.wavelength)
        check_room(
            root, int(scale * stars), bins, arrays > stars, settings, unwritten=4 * bins * scale * arrays
        )


def check_room(
    root: Path, stars: int, bins: int, has_errors: bool, settings: BuildSettings, unwritten: float = 0
) -> None:
    """Refuse so many stars if their samples cannot be held, or their leaves and `unwritten` bytes stored."""
    forest = settings.forest
    # Training holds the real spectra, and for them and the fakes an order, ranks and buckets.
    training = min(stars, forest.max_real) * (4 + 5 * (1 + forest.fake_share))
    fitting = max(min(stars, score.sample(bins)) for score in SCORES) * (8 if has_errors else 4)
    memory, installed = (
        bins * max(training, fitting),
        psutil.virtual_memory().total + psutil.swap_memory().total,
    )
    size = f"{stars:,} stars of {bins:,} bins need at least"
    if memory > installed:
        fewer = ", or train on fewer stars with `max_real=`" * (fitting * bins <= installed)
        raise InputError(
            f"{size} {decimal(int(memory))} of memory, and this computer has {decimal(int(installed))}. "
            f"Choose a narrower `window=`{fewer}."
        )
    disk, free = unwritten + 2 * stars * forest.trees, shutil.disk_usage(root).free
    if disk > free:
        raise InputError(
            f"{size} {decimal(int(disk))} more on disk, and {root.parent} has {decimal(int(free))} free. "
            "Make room, build elsewhere, or choose a narrower `window=` or a higher `min_snr=`."
        )
    if 2 * memory > installed:
        warn(f"Note: {size} {decimal(int(memory))} of memory, and may take more than this computer has.")
