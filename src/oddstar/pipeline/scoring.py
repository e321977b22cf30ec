"""Judging new spectra against a built atlas, without changing it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.formats.wavelengths import refuse_mixed_override, refuse_remembered_override
from oddstar.pipeline.catalog_join import Catalogs, are_gaia_ids, load_catalogs
from oddstar.pipeline.catalog_match import FILE
from oddstar.pipeline.ingest.inputs import (
    Input,
    Inputs,
    describe,
    find_inputs,
    input_paths,
    map_for,
    saved_catalogs,
)
from oddstar.pipeline.ingest.prepare import Batch, ReadPlan, prepare_sources
from oddstar.pipeline.ingest.snr import FROM_SPECTRUM, IS_BELOW_CUT, SNR_COLUMNS, first_known, offered_snr
from oddstar.pipeline.prepared_scoring import Scorer
from oddstar.pipeline.settings import WAVELENGTH_OPTIONS, with_id_columns
from oddstar.progress import Advance, track, warn
from oddstar.spectra.ids import designations, ids_to_numpy
from oddstar.spectra.joining import merge_origins
from oddstar.spectra.preparation import NOT_NORMALIZED, Preparation
from oddstar.spectra.releases import grid_release
from oddstar.spectra.spectra import Normalization, Origin, PreparedSpectra, Spectra
from oddstar.store.provenance import check, header
from oddstar.store.stars import Stars
from oddstar.tables.outputs import FilePath
from oddstar.tables.write import export_table
from oddstar.work.measurements import NewColumns

MAX_NEIGHBORS = 100
_SCORED_AT_ONCE = 2**25
"""Flux values. Each group of stars pays once for indexing the atlas's leaves."""


def score(
    stars: Stars,
    inputs: Inputs,
    *,
    resample: bool = False,
    neighbors: int = 5,
    catalog: FilePath | Sequence[FilePath] | None = None,
    id_column: str | Sequence[str] | None = None,
    normalize: Normalization | None = None,
    skip_bad: bool = False,
    out: FilePath | None = None,
    force: bool = False,
    measure: NewColumns = lambda *_: [],
    **read: Any,
) -> pl.DataFrame:
    """`Atlas.score`. The last keywords are the fields of `ReadOptions`."""
    if not 0 <= neighbors <= MAX_NEIGHBORS:
        raise InputError(f"Ask for 0 to {MAX_NEIGHBORS} neighbors, not {neighbors:,}.")
    paths, (named, id_columns) = input_paths(inputs), with_id_columns(catalog, id_column)
    if out is not None:
        check(stars, out, inputs=[*paths, *named, read.get("wavelengths")], force=force)
    catalogs = load_catalogs(named, id_columns, saved_catalogs(inputs, paths))
    reading = _reading(stars, catalogs, normalize, read | {"skip_bad": skip_bad})
    sources = find_inputs(
        inputs if isinstance(inputs, Spectra) else paths, [stars.path, *named], reading.options
    )
    reading = replace(reading, map_sources=map_for(sources))
    files = _NewFiles(stars, Scorer(stars, neighbors, measure), catalogs, resample)
    with track("Scoring", sum(source.size for source in sources)) as advance:
        tables = [files.table(group) for group in files.groups(reading, sources, advance)]
    # A large file can turn out to be damaged after some of its stars were scored.
    tables = [table.filter(~pl.col("file").is_in(files.skipped)).drop("file") for table in tables]
    if not any(map(len, tables)):
        raise InputError(f"{describe(sources)}: there is no spectrum to score.")
    table = pl.concat(tables, how="diagonal_relaxed")
    own = pl.concat(files.own, how="diagonal_relaxed")
    catalogs.require_match(ids_to_numpy(own["source_id"]), own.to_dict())
    origin = merge_origins(files.origins)
    refuse_mixed_override(files.origins)
    refuse_remembered_override(origin, stars.origin, [name for name in read if read[name] is not None])
    _announce(stars, table, origin)
    if out is not None:
        _write(stars, table, origin, out, force)
    return table


def _write(stars: Stars, table: pl.DataFrame, origin: Origin, path: FilePath, force: bool) -> None:
    """Under the atlas's header, which must be true of the new spectra too."""
    both = merge_origins([stars.origin, origin])
    keywords = header(stars, {"content": f"scores of new spectra ({origin.survey})"}, stars.units)
    keywords["meta"] |= {"credit": both.credit} if both.credit else {}
    keywords["meta"] |= {"simulated": "true"} if both.simulated else {}
    keywords["release"] = None
    export_table(table, path, **keywords, force=force)


def _reading(
    stars: Stars, catalogs: Catalogs, normalize: Normalization | None, read: dict[str, Any]
) -> ReadPlan:
    """The atlas's own preparation."""
    asked, used = stars.manifest.settings, stars.manifest.preparation.normalization
    # Where the atlas's spectra came normalized, a format that does not brings its own default.
    how = normalize or asked.normalize or (used[0] if len(used) == 1 and used != ["none"] else None)
    column = asked.velocity_column
    preparation = Preparation(stars.wavelength, how, True if column else asked.rest_frame, asked.mask)
    given = {name: value for name, value in read.items() if value is not None}
    if given.keys() & WAVELENGTH_OPTIONS:
        given = dict.fromkeys(WAVELENGTH_OPTIONS) | given
    return ReadPlan(ReadOptions(**asked.read | given), preparation, column, catalogs, None)


@dataclass(frozen=True, eq=False)
class _NewFiles:
    stars: Stars
    scorer: Scorer
    catalogs: Catalogs
    resample: bool
    origins: set[Origin] = field(default_factory=set)
    skipped: list[str] = field(default_factory=list)
    """The names of the bad files that `groups` has passed over."""
    own: list[pl.DataFrame] = field(default_factory=list)
    """What came with the spectra of each `table`, by which a catalog may know them."""

    def groups(self, reading: ReadPlan, sources: Sequence[Input], advance: Advance) -> Iterator[list[Batch]]:
        """Prepared batches, gathered so that many small files cost no more than one large one."""
        group: list[Batch] = []
        count = 0
        for source, batches in prepare_sources(reading, sources, advance):
            for batch in self._unless_skipped(source, batches, reading.options.skip_bad):
                self._check(batch)
                self.origins.add(batch.origin)
                group.append(batch)
                count += batch.prepared.flux.size
                if count >= _SCORED_AT_ONCE:
                    yield group
                    group, count = [], 0
        if group:
            yield group

    def table(self, group: Sequence[Batch]) -> pl.DataFrame:
        """The results for some batches, and the ``file`` of each star."""
        log = pl.concat([batch.log for batch in group], how="vertical_relaxed")
        own = pl.concat([batch.columns for batch in group], how="diagonal_relaxed")
        self.own.append(own.with_columns(log["file"].alias(FILE)))
        scores = self.scorer.table(self._spectra(group, log))
        results = scores.select(pl.when(log["problem"].is_null()).then(pl.all()).name.keep()).get_columns()
        place = [column.name for column in results].index("map_x")
        results[place:place] = self._snr(log, own)
        return pl.DataFrame(
            [
                *_names(log["source_id"], group, self.stars, self.catalogs.release),
                *results,
                *_warnings(log),
                log["file"],
            ]
        )

    def _unless_skipped(self, source: Input, batches: Iterator[Batch], skip_bad: bool) -> Iterator[Batch]:
        try:
            yield from batches
        except InputError as error:
            if not skip_bad:
                raise
            warn(f"Skipped {error}")
            self.skipped.append(source.name)

    def _check(self, batch: Batch) -> None:
        name, grid = batch.log["file"][0], self.stars.wavelength
        same_survey = batch.origin.survey in self.stars.origin.survey.split(" + ")
        as_the_atlas_did = same_survey and self.stars.manifest.preparation.resampled
        if not (batch.prepared.on_grid or self.resample or as_the_atlas_did):
            raise InputError(
                f"{name} is not on the atlas's grid ({len(grid):,} bins from {grid[0]:g} to {grid[-1]:g} "
                "nm). Add `resample=True` to put it there; another resolution or noise makes stars look "
                "weirder."
            )
        if batch.log["problem"].eq_missing(NOT_NORMALIZED).all():
            raise InputError(
                f"{name}: the flux is not normalized, and the atlas's is. "
                "Use `normalize='median'` or `normalize='continuum'`."
            )

    def _spectra(self, group: Sequence[Batch], log: pl.DataFrame) -> PreparedSpectra:
        """Errors count only where the atlas has them too, since its models were fitted with or without."""
        batches = [batch.prepared for batch in group]
        flux = np.concatenate([one.flux for one in batches])
        flux[log["problem"].is_not_null().to_numpy()] = 1  # No model need cope with what is not scored.
        errors = [
            np.full_like(one.flux, np.nan) if one.flux_error is None else one.flux_error for one in batches
        ]
        return PreparedSpectra(
            ids_to_numpy(log["source_id"]),
            self.stars.wavelength,
            flux,
            np.concatenate(errors) if self.stars.manifest.has_errors else None,
            origin=self.stars.origin,
            applied_velocity=log["velocity"].fill_nan(0).to_numpy(),
        )

    def _snr(self, log: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
        """From the atlas's source of S/N where the new stars have it, else from their spectra."""
        facts = self.stars.manifest.preparation
        listed = [name for name in SNR_COLUMNS if name == facts.snr_source]
        snr = first_known(offered_snr(log, own, self.catalogs), [*listed, *FROM_SPECTRUM])
        return snr.with_columns(snr_cut=facts.min_snr).select(*snr.columns, below_snr_cut=IS_BELOW_CUT)


def _names(ids: pl.Series, group: Sequence[Batch], stars: Stars, named: str | None) -> list[pl.Series]:
    """The ids, and for real Gaia stars also the text form that a spreadsheet cannot round."""
    on_its_grid = all(batch.prepared.on_grid for batch in group)
    release = named or (grid_release(stars.wavelength) if on_its_grid else None)
    if release and are_gaia_ids(ids, merge_origins([batch.origin for batch in group])):
        return [ids, designations(ids, release)]
    return [ids]


def _warnings(log: pl.DataFrame) -> list[pl.Series]:
    unshifted = log["unshifted"].alias("velocity_unknown")
    return [unshifted, log["problem"]] if unshifted.any() else [log["problem"]]


def _announce(stars: Stars, table: pl.DataFrame, origin: Origin) -> None:
    for assumption in origin.assumptions:
        warn(f"Note: {assumption}")
    if stars.origin.simulated:
        warn("Note: the atlas's stars are simulated.")
    if below := table["below_snr_cut"].sum():
        cut = stars.manifest.preparation.min_snr
        warn(
            f"Note: {below:,} of {len(table):,} stars are below the S/N cut of {cut:g}. Noise adds weirdness."
        )
    for problem, count in table["problem"].drop_nulls().value_counts().sort("problem").iter_rows():
        warn(f"Note: {count:,} of {len(table):,} stars could not be scored: {problem}.")
