"""The build's first stage: reading the input files that no earlier build has read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.pipeline.catalog_join import SNR_COLUMNS, Lookup
from oddstar.pipeline.grid import choose_grid
from oddstar.pipeline.inputs import Input, identity
from oddstar.pipeline.prepare import Reading
from oddstar.pipeline.publish import ResumableError
from oddstar.pipeline.settings import BuildSettings
from oddstar.pipeline.spectra_folders import (
    KIND,
    LEDGER,
    OWN_COLUMNS,
    Bundle,
    read_bundle,
    thin_piece,
    with_stored,
)
from oddstar.pipeline.workers import Workers
from oddstar.progress import say, track
from oddstar.spectra.ids import ids_to_numpy
from oddstar.spectra.preparation import Recipe
from oddstar.store.arrays import WAVELENGTH
from oddstar.store.manifest import Manifest, stage_names
from oddstar.store.stages import Stage, Stages, digest, read_parquet

REVISION = 1
"""Covers the readers and the preparation too."""

# Each piece costs whoever opens the atlas two open files, so there are few of them; and each is the unit
# that a killed build loses and that a cluster shares out, so none is very large.
_PIECES = 32
_MIN_BUNDLE_BYTES = 64e6
_MAX_BUNDLE_BYTES = 1e9


@dataclass(frozen=True, eq=False)
class Intake:
    """Reads a build's inputs into pieces."""

    stages: Stages
    workers: Workers
    sources: dict[str, Input]
    """In order, by `identity`."""
    reading: Reading
    made_from: dict[str, Any]
    """What all of this build's pieces are made from, besides their files."""
    published: frozenset[str]
    """The stages of the atlas as it stands, which must not be touched."""
    grid_is_inherited: bool
    """Whether an earlier build chose the grid without some of these files."""

    def gather(self) -> tuple[list[Stage], list[str]]:
        """Pieces that cover the inputs, in the inputs' order, and what is wrong with each skipped file."""
        pieces = self._reusable()
        covered = _files_of(pieces)
        new = [source for key, source in self.sources.items() if key not in covered]
        if pieces:
            say(f"Reading: {len(covered):,} of {len(self.sources):,} files were read before")
        total = sum(source.size for source in self.sources.values())
        made, skipped = self._read(bundle_up(new, total), "Reading")
        place = {key: index for index, key in enumerate(self.sources)}
        return sorted(pieces + made, key=lambda piece: place[piece.made_from["sources"][0]]), skipped

    def settle(self, pieces: Sequence[Stage], keep: Sequence[NDArray[np.bool_]]) -> list[Stage]:
        """Pieces that store exactly the rows in `keep`. Files are read again only for rows not stored."""
        bundles = []
        for piece, store in zip(pieces, keep, strict=True):
            if self.stages.find(KIND, with_stored(piece, store)):
                continue
            if (store & ~read_parquet(piece.folder / LEDGER)["stored"].to_numpy()).any():
                bundles.append(Bundle([self.sources[key] for key in piece.made_from["sources"]], store))
            else:
                thin_piece(self.stages, piece, store)
            self.stages.delete({piece.name} - self.published)
        self._read(bundles, "Reading stars that were left out before")
        settled = [self.stages.find(KIND, with_stored(*pair)) for pair in zip(pieces, keep, strict=True)]
        if None in settled:
            raise InputError("An input file changed during the build. Run the same command again.")
        return [piece for piece in settled if piece]

    def _read(self, bundles: Sequence[Bundle], title: str) -> tuple[list[Stage], list[str]]:
        pieces: list[Stage] = []
        skipped: list[str] = []
        if not bundles:
            return pieces, skipped
        read = partial(read_bundle, self.stages, self.reading, self.made_from)
        with track(title, sum(bundle.size for bundle in bundles)) as advance:
            for piece, errors in self.workers.run(read, bundles, advance):
                if errors and not self.reading.options.skip_bad:
                    raise ResumableError(_with_advice(errors) if len(self.sources) > 1 else errors[0])
                pieces += [piece] if piece else []
                skipped += errors
        return pieces, skipped

    def _reusable(self) -> list[Stage]:
        """Pieces from earlier builds, finished or not, whose files are all unchanged. No two share a file."""
        free = set(self.sources)
        reusable = []
        for piece in sorted(self.stages.of_kind(KIND), key=lambda piece: piece.name not in self.published):
            files = set(piece.made_from["sources"])
            if (
                files <= free
                and self.made_from.items() <= piece.made_from.items()
                and _same_shifts(piece, self.reading.velocity_column, self.reading.lookup)
            ):
                reusable.append(piece)
                free -= files
        return reusable


def plan_intake(
    stages: Stages,
    workers: Workers,
    sources: Sequence[Input],
    settings: BuildSettings,
    lookup: Lookup,
    previous: Manifest | None,
) -> Intake:
    """Decide how the inputs are read. Files added to an atlas go on the grid that it already has."""
    choices = digest(
        asdict(replace(settings.read, skip_bad=False)),
        [settings.window, settings.normalize, settings.shift],
        [settings.velocity_column, REVISION],
    )
    published = stage_names(previous)
    earlier = [piece for piece in stages.of_kind(KIND) if piece.name in published]
    read_before, identified = _files_of(earlier), {identity(source): source for source in sources}
    inherited = (
        bool(earlier)
        and earlier[0].made_from["choices"] == choices
        and read_before <= identified.keys()
        and all(_same_shifts(piece, settings.velocity_column, lookup) for piece in earlier)
    )
    lookup = lookup.only([*SNR_COLUMNS, settings.velocity_column])
    wavelength = (
        np.load(earlier[0].folder / WAVELENGTH) if inherited else choose_grid(sources, settings, lookup)
    )
    recipe = Recipe(wavelength, settings.normalize, settings.shift)
    reading = Reading(settings.read, recipe, settings.velocity_column, lookup, settings.min_snr)
    made_from = {"choices": choices, "grid": digest(wavelength)}
    was_grown = previous is not None and previous["preparation"]["grid_is_inherited"]
    grown = inherited and (was_grown or len(read_before) < len(sources))
    return Intake(stages, workers, identified, reading, made_from, published, grown)


def _same_shifts(piece: Stage, velocity_column: str | None, lookup: Lookup) -> bool:
    """Whether the catalog still gives a piece's stars the velocities that they were shifted by."""
    if velocity_column is None:
        return True
    own = read_parquet(piece.folder / OWN_COLUMNS).to_dict()
    now = lookup.velocities(velocity_column, ids_to_numpy(own["source_id"]), own)
    return np.array_equal(
        now, read_parquet(piece.folder / LEDGER)["given_velocity"].to_numpy(), equal_nan=True
    )


def _with_advice(errors: Sequence[str]) -> str:
    others = f" {len(errors) - 1:,} more of the files so far cannot be read." if len(errors) > 1 else ""
    advice = "" if "skip_bad=" in errors[0] else " Add `skip_bad=True` to go on without bad files."
    return f"{errors[0]}{others}{advice} The work done so far is kept."


def _files_of(pieces: Sequence[Stage]) -> set[str]:
    return {key for piece in pieces for key in piece.made_from["sources"]}


def bundle_up(sources: Sequence[Input], total_bytes: int) -> list[Bundle]:
    """Group consecutive sources. Taking whole bundles away leaves the others as they were."""
    target = min(max(total_bytes / _PIECES, _MIN_BUNDLE_BYTES), _MAX_BUNDLE_BYTES)
    groups: list[list[Input]] = []
    size = target
    for source in sources:
        if size >= target:
            groups.append([])
            size = 0
        groups[-1].append(source)
        size += source.size
    return [Bundle(group) for group in groups]
