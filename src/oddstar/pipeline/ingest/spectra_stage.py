"""The build's first stage: reading the input files that no earlier build has read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.pipeline.catalog_join import Catalogs, with_files
from oddstar.pipeline.ingest.grid import SAMPLED_FILES, are_on_grid, choose_grid
from oddstar.pipeline.ingest.inputs import Input, identity, map_for
from oddstar.pipeline.ingest.prepare import ReadPlan
from oddstar.pipeline.ingest.snr import SNR_COLUMNS
from oddstar.pipeline.ingest.spectra_folders import (
    KIND,
    LOG,
    OWN_COLUMNS,
    FileGroup,
    read_files,
    thin_stage,
    with_stored,
)
from oddstar.pipeline.publish import ResumableError
from oddstar.pipeline.settings import BuildSettings
from oddstar.pipeline.workers import Workers
from oddstar.progress import say, track
from oddstar.spectra.ids import ids_to_numpy
from oddstar.spectra.preparation import Preparation, masked_bins
from oddstar.spectra.spectra import Spectra
from oddstar.store.arrays import WAVELENGTH
from oddstar.store.manifest import Manifest, stage_names
from oddstar.store.stages import Stage, Stages, digest, read_parquet

REVISION = 2
"""Covers the readers and the preparation too."""

# Each stage costs whoever opens the atlas two open files, so there are few of them; and each is the unit
# that a killed build loses and that a cluster shares out, so none is very large.
_STAGES = 32
_MIN_GROUP_BYTES = 64e6
_MAX_GROUP_BYTES = 1e9
_SLIGHT = 0.01


@dataclass(frozen=True, eq=False)
class Ingest:
    """Reads a build's inputs into spectra stages."""

    stages: Stages
    workers: Workers
    sources: dict[str, Input]
    """In order, by `identity`."""
    reading: ReadPlan
    made_from: dict[str, Any]
    """What all of this build's spectra stages are made from, besides their files."""
    published: frozenset[str]
    """The stages of the atlas as it stands, which must not be touched."""
    grid_is_inherited: bool
    """Whether an earlier build chose the grid without some of these files."""

    def unread(self) -> list[Input]:
        """The inputs that no earlier build has read."""
        covered = _files_of(self._reusable)
        return [source for key, source in self.sources.items() if key not in covered]

    def gather(self) -> tuple[list[Stage], list[str]]:
        """Stages that cover the inputs, in the inputs' order, and what is wrong with each skipped file."""
        spectra_stages, new = self._reusable, self.unread()
        if spectra_stages:
            say(f"Reading: {len(self.sources) - len(new):,} of {len(self.sources):,} files were read before")
        total = sum(source.size for source in self.sources.values())
        made, skipped = self._read(group_files(new, total), "Reading")
        place = {key: index for index, key in enumerate(self.sources)}
        return sorted(spectra_stages + made, key=lambda stage: place[stage.made_from["sources"][0]]), skipped

    def settle(self, spectra_stages: Sequence[Stage], keep: Sequence[NDArray[np.bool_]]) -> list[Stage]:
        """Stages that store exactly the rows in `keep`. Files are read again only for rows not stored."""
        groups = []
        for stage, store in zip(spectra_stages, keep, strict=True):
            if self.stages.find(KIND, with_stored(stage, store)):
                continue
            if (store & ~read_parquet(stage.folder / LOG)["stored"].to_numpy()).any():
                groups.append(FileGroup([self.sources[key] for key in stage.made_from["sources"]], store))
            else:
                thin_stage(self.stages, stage, store)
            self.stages.delete({stage.name} - self.published)
        self._read(groups, "Reading stars that were left out before")
        settled = [
            self.stages.find(KIND, with_stored(*pair)) for pair in zip(spectra_stages, keep, strict=True)
        ]
        if None in settled:
            raise InputError("An input file changed during the build. Run the same command again.")
        return [stage for stage in settled if stage]

    def _read(self, groups: Sequence[FileGroup], title: str) -> tuple[list[Stage], list[str]]:
        spectra_stages: list[Stage] = []
        skipped: list[str] = []
        if not groups:
            return spectra_stages, skipped
        read = partial(read_files, self.stages, self.reading, self.made_from)
        with track(title, sum(group.size for group in groups)) as advance:
            for stage, errors in self.workers.run(read, groups, advance):
                if errors and not self.reading.options.skip_bad:
                    raise ResumableError(_with_advice(errors) if len(self.sources) > 1 else errors[0])
                spectra_stages += [stage] if stage else []
                skipped += errors
        return spectra_stages, skipped

    @cached_property
    def _reusable(self) -> list[Stage]:
        """Stages from earlier builds, finished or not, whose files are all unchanged. No two share a file."""
        free = set(self.sources)
        reusable = []
        for stage in sorted(self.stages.of_kind(KIND), key=lambda stage: stage.name not in self.published):
            files = set(stage.made_from["sources"])
            if (
                files <= free
                and self.made_from.items() <= stage.made_from.items()
                and _same_shifts(stage, self.reading.velocity_column, self.reading.catalogs)
            ):
                reusable.append(stage)
                free -= files
        return reusable


def plan_ingest(
    stages: Stages,
    workers: Workers,
    sources: Sequence[Input],
    settings: BuildSettings,
    catalogs: Catalogs,
    previous: Manifest | None,
) -> Ingest:
    """Decide how the inputs are read, and onto which grid."""
    choices = digest(
        asdict(replace(settings.read, skip_bad=False)),
        [settings.window, settings.mask, settings.normalize, settings.shift],
        [settings.velocity_column, REVISION],
    )
    published = stage_names(previous)
    earlier = [stage for stage in stages.of_kind(KIND) if stage.name in published]
    read_before, identified = _files_of(earlier), {identity(source): source for source in sources}
    catalogs = catalogs.only([*SNR_COLUMNS, settings.velocity_column])
    kept: dict[Input, Spectra] = {}
    if (
        previous
        and earlier
        and earlier[0].made_from["choices"] == choices
        and read_before <= identified.keys()
        and all(_same_shifts(stage, settings.velocity_column, catalogs) for stage in earlier)
    ):
        wavelength, inherited = (
            np.load(earlier[0].folder / WAVELENGTH),
            previous.preparation.grid_is_inherited,
        )
        new = [source for key, source in identified.items() if key not in read_before]
        if not are_on_grid(new, wavelength, settings, catalogs):
            fresh = choose_grid(sources, settings, catalogs, kept)
            # Beyond the sample's size any grid is a matter of chance, and not worth reading all files again.
            inherited = len(sources) > SAMPLED_FILES and _differ_slightly(wavelength, fresh)
            wavelength = wavelength if inherited else fresh
    else:
        wavelength, inherited = choose_grid(sources, settings, catalogs, kept), False
    if np.count_nonzero(~masked_bins(wavelength, settings.mask)) < 2:
        raise InputError(f"`mask=` leaves nothing of the window, {wavelength[0]:g} to {wavelength[-1]:g} nm.")
    preparation = Preparation(wavelength, settings.normalize, settings.shift, settings.mask)
    reading = ReadPlan(
        settings.read,
        preparation,
        settings.velocity_column,
        catalogs,
        settings.min_snr,
        map_for(sources),
        {} if workers.cluster else kept,
    )
    made_from = {"choices": choices, "grid": digest(wavelength)}
    return Ingest(stages, workers, identified, reading, made_from, published, inherited)


def _differ_slightly(old: NDArray[np.float64], new: NDArray[np.float64]) -> bool:
    ends = np.abs(old[[0, -1]] - new[[0, -1]]).max() / np.ptp(new)
    return not np.array_equal(old, new) and float(max(ends, abs(len(old) / len(new) - 1))) < _SLIGHT


def _same_shifts(stage: Stage, velocity_column: str | None, catalogs: Catalogs) -> bool:
    """Whether the catalog still gives a stage's stars the velocities that they were shifted by."""
    if velocity_column is None:
        return True
    own, log = (read_parquet(stage.folder / name) for name in (OWN_COLUMNS, LOG))
    now = catalogs.velocities(velocity_column, ids_to_numpy(own["source_id"]), with_files(own, log))
    return np.array_equal(now, log["given_velocity"].to_numpy(), equal_nan=True)


def _with_advice(errors: Sequence[str]) -> str:
    others = f" {len(errors) - 1:,} more of the files so far cannot be read." if len(errors) > 1 else ""
    advice = "" if "skip_bad=" in errors[0] else " Add `skip_bad=True` to go on without bad files."
    return f"{errors[0]}{others}{advice} The work done so far is kept."


def _files_of(spectra_stages: Sequence[Stage]) -> set[str]:
    return {key for stage in spectra_stages for key in stage.made_from["sources"]}


def group_files(sources: Sequence[Input], total_bytes: int) -> list[FileGroup]:
    """Group consecutive sources. Taking whole groups away leaves the others as they were."""
    target = min(max(total_bytes / _STAGES, _MIN_GROUP_BYTES), _MAX_GROUP_BYTES)
    groups: list[list[Input]] = []
    size = target
    for source in sources:
        if size >= target:
            groups.append([])
            size = 0
        groups[-1].append(source)
        size += source.size
    return [FileGroup(group) for group in groups]
