"""Judging new spectra against a built atlas, without changing it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.metric.neighbors import nearest
from oddstar.pipeline.catalog_join import Lookup, are_gaia_ids, load_catalogs
from oddstar.pipeline.forest_stages import leaves_of, weirdness_columns
from oddstar.pipeline.inputs import Input, Inputs, describe, find_inputs, input_paths, saved_catalogs
from oddstar.pipeline.maps import place_columns
from oddstar.pipeline.prepare import Batch, Reading, prepare_sources
from oddstar.pipeline.quality_cuts import FLUX_OVER_ERROR
from oddstar.pipeline.scores import SCORES, Score
from oddstar.progress import Advance, track, warn
from oddstar.spectra.ids import designations, ids_to_numpy
from oddstar.spectra.joining import merge_origins
from oddstar.spectra.preparation import NOT_NORMALIZED, Recipe
from oddstar.spectra.spectra import Normalization, Origin, PreparedSpectra, Spectra
from oddstar.store.provenance import check, header
from oddstar.store.stars import Stars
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
    catalog: str | os.PathLike[str] | None = None,
    id_column: str | None = None,
    normalize: Normalization | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    measure: NewColumns = lambda *_: [],
    **read: Any,
) -> pl.DataFrame:
    """`Atlas.score`. The last keywords are the fields of `ReadOptions`."""
    if not 0 <= neighbors <= MAX_NEIGHBORS:
        raise InputError(f"Ask for 0 to {MAX_NEIGHBORS} neighbors, not {neighbors:,}.")
    paths = input_paths(inputs)
    sources = find_inputs(inputs if isinstance(inputs, Spectra) else paths, stars.path, catalog)
    if out is not None:
        check(stars, out, inputs=[*paths, catalog], force=force)
    lookup = load_catalogs(catalog, id_column, saved_catalogs(inputs, paths))
    reading = _reading(stars, lookup, normalize, read)
    scorer = _Scorer(stars, _scores_of(stars), lookup, neighbors, resample, measure)
    with track("Scoring", sum(source.size for source in sources)) as advance:
        tables = [scorer.table(group) for group in scorer.groups(reading, sources, advance)]
    # A large file can turn out to be damaged after some of its stars were scored.
    tables = [table.filter(~pl.col("file").is_in(scorer.skipped)).drop("file") for table in tables]
    if not any(map(len, tables)):
        raise InputError(f"{describe(sources)}: there is no spectrum to score.")
    table = pl.concat(tables, how="diagonal_relaxed")
    lookup.require_match(table["source_id"])
    origin = merge_origins(scorer.origins)
    _announce(stars, table, origin)
    if out is not None:
        _write(stars, table, origin, out, force)
    return table


def _write(
    stars: Stars, table: pl.DataFrame, origin: Origin, path: str | os.PathLike[str], force: bool
) -> None:
    """Under the atlas's header, which must be true of the new spectra too."""
    both = merge_origins([stars.origin, origin])
    keywords = header(stars, {"content": f"scores of new spectra ({origin.survey})"}, stars.units)
    keywords["meta"] |= {"credit": both.credit} if both.credit else {}
    keywords["meta"] |= {"simulated": "true"} if both.simulated else {}
    export_table(table, path, **keywords | {"gaia_ids": False}, force=force)


def _scores_of(stars: Stars) -> list[Score]:
    """The scores for which the atlas has a model that today's code can use."""
    usable = [score for score in SCORES if stars.revision(f"{score.name}_model") == score.revision]
    if lacking := [name for score in SCORES if score not in usable for name in score.columns]:
        warn(f"Note: an earlier release built this atlas. Rebuild it to score by {', '.join(lacking)}.")
    return usable


def _reading(stars: Stars, lookup: Lookup, normalize: Normalization | None, read: dict[str, Any]) -> Reading:
    """The atlas's own preparation."""
    asked, used = stars.manifest["settings"], stars.manifest["preparation"]["normalization"]
    # Where the atlas's spectra came normalized, a format that does not brings its own default.
    how = normalize or asked["normalize"] or (used[0] if len(used) == 1 and used != ["none"] else None)
    column = asked["velocity_column"]
    recipe = Recipe(stars.wavelength, how, True if column else asked["rest_frame"])
    given = {name: value for name, value in read.items() if value is not None}
    return Reading(ReadOptions(**asked["read"] | {"skip_bad": False} | given), recipe, column, lookup, None)


@dataclass(frozen=True, eq=False)
class _Scorer:
    stars: Stars
    scores: Sequence[Score]
    lookup: Lookup
    neighbors: int
    resample: bool
    measure: NewColumns
    origins: set[Origin] = field(default_factory=set)
    skipped: list[str] = field(default_factory=list)
    """The names of the bad files that `groups` has passed over."""

    def groups(self, reading: Reading, sources: Sequence[Input], advance: Advance) -> Iterator[list[Batch]]:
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
        ledger = pl.concat([batch.ledger for batch in group], how="vertical_relaxed")
        own = pl.concat([batch.columns for batch in group], how="diagonal_relaxed")
        spectra = self._spectra(group, ledger)
        leaves = leaves_of(self.stars.forest, spectra.flux)
        rows = self._own_ids.rows(spectra.source_id)
        scores = self._weirdness(rows, leaves)
        for score in self.scores:
            scores |= score.evaluate(self.stars.stage(f"{score.name}_model"), spectra)
            scores |= {f"{name}_rank": self._ranks(name, scores[name], rows) for name in score.ranked}
        places: dict[str, Any] = {}
        for name in self.stars.maps:
            places |= place_columns(name, self.stars.star_map(name), leaves)
        results = pl.DataFrame(scores | places | self._neighbors(leaves), nan_to_null=True)
        taken = [*results.columns, "snr", "snr_source", "below_snr_cut", "problem", "file"]
        measured = self.measure(spectra, rows)
        results = results.hstack(
            [one.alias("measured_" * (one.name in taken) + one.name) for one in measured]
        )
        results = results.select(pl.when(ledger["problem"].is_null()).then(pl.all()).name.keep())
        first, rest = results.select(list(scores)), results.drop(list(scores))
        return pl.DataFrame(
            [*_names(ledger["source_id"], group), *first, *self._snr(ledger, own), *rest, *_warnings(ledger)]
        ).with_columns(ledger["file"])

    def _unless_skipped(self, source: Input, batches: Iterator[Batch], skip_bad: bool) -> Iterator[Batch]:
        try:
            yield from batches
        except InputError as error:
            if not skip_bad:
                raise
            warn(f"Skipped {error}")
            self.skipped.append(source.name)

    def _check(self, batch: Batch) -> None:
        name, grid = batch.ledger["file"][0], self.stars.wavelength
        same_survey = batch.origin.survey in self.stars.origin.survey.split(" + ")
        as_the_atlas_did = same_survey and self.stars.manifest["preparation"]["resampled"]
        if not (batch.prepared.on_grid or self.resample or as_the_atlas_did):
            raise InputError(
                f"{name} is not on the atlas's grid ({len(grid):,} bins from {grid[0]:g} to {grid[-1]:g} "
                "nm). Add `resample=True` to put it there; another resolution or noise makes stars look "
                "weirder."
            )
        if batch.ledger["problem"].eq_missing(NOT_NORMALIZED).all():
            raise InputError(
                f"{name}: the flux is not normalized, and the atlas's is. "
                "Use `normalize='median'` or `normalize='continuum'`."
            )

    def _spectra(self, group: Sequence[Batch], ledger: pl.DataFrame) -> PreparedSpectra:
        """Errors count only where the atlas has them too, since its models were fitted with or without."""
        batches = [batch.prepared for batch in group]
        flux = np.concatenate([one.flux for one in batches])
        flux[ledger["problem"].is_not_null().to_numpy()] = 1  # No model need cope with what is not scored.
        errors = [
            np.full_like(one.flux, np.nan) if one.flux_error is None else one.flux_error for one in batches
        ]
        return PreparedSpectra(
            ids_to_numpy(ledger["source_id"]),
            self.stars.wavelength,
            flux,
            np.concatenate(errors) if self.stars.manifest["has_errors"] else None,
            origin=self.stars.origin,
            applied_velocity=ledger["velocity"].fill_nan(0).to_numpy(),
        )

    def _weirdness(self, rows: NDArray[np.int64], leaves: NDArray[np.uint16]) -> dict[str, Any]:
        columns = dict(weirdness_columns(leaves, self.stars.leaf_counts, counted=False))
        known = np.flatnonzero(rows >= 0)
        known = known[(self.stars.leaves(rows[known]) == leaves[known]).all(axis=1)]
        for name, values in columns.items():
            values[known] = self.stars.column(name).gather(rows[known]).to_numpy()
        return columns | {"weirdness_rank": self._ranks("weirdness", columns["weirdness"], rows)}

    def _ranks(self, name: str, values: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where values would stand among the atlas's. A star that has its own value keeps its own rank."""
        theirs = self.stars.column(name).to_numpy()
        ranks = np.searchsorted(np.sort(-theirs), -values) + 1
        same = (rows >= 0) & np.isclose(values, theirs[rows], rtol=1e-6, atol=0)
        return np.where(same, self.stars.column(f"{name}_rank").to_numpy()[rows], ranks)

    def _neighbors(self, leaves: NDArray[np.uint16]) -> dict[str, object]:
        if not self.neighbors:
            return {}
        rows, distance = nearest([part.leaves for part in self.stars.parts], leaves, self.neighbors)
        columns: dict[str, object] = {}
        for place in range(rows.shape[1]):
            columns[f"neighbor_{place + 1}"] = self.stars.column("source_id").gather(rows[:, place])
            columns[f"distance_{place + 1}"] = distance[:, place]
        return columns

    def _snr(self, ledger: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
        """From the atlas's source of S/N where the new stars have it, else from flux over error."""
        preparation = self.stars.manifest["preparation"]
        source = preparation["snr_source"] or FLUX_OVER_ERROR
        listed = self.lookup.numbers(source, ids_to_numpy(ledger["source_id"]), own.to_dict())
        offered = pl.DataFrame({"listed": listed, "flux": ledger["flux_snr"]}).fill_nan(None)
        snr = pl.coalesce("listed", "flux")
        named = pl.when(pl.col("listed").is_null()).then(pl.lit(FLUX_OVER_ERROR)).otherwise(pl.lit(source))
        below = (snr < preparation["min_snr"]) & (preparation["min_snr"] > 0)
        return offered.select(snr=snr, snr_source=pl.when(snr.is_not_null()).then(named), below_snr_cut=below)

    @cached_property
    def _own_ids(self) -> Lookup:
        return Lookup(self.stars.table(names=["source_id"]))


def _names(ids: pl.Series, group: Sequence[Batch]) -> list[pl.Series]:
    """The ids, and for real Gaia stars also the text form that a spreadsheet cannot round."""
    if are_gaia_ids(ids, merge_origins([batch.origin for batch in group])):
        return [ids, designations(ids)]
    return [ids]


def _warnings(ledger: pl.DataFrame) -> list[pl.Series]:
    unshifted = ledger["unshifted"].alias("velocity_unknown")
    return [unshifted, ledger["problem"]] if unshifted.any() else [ledger["problem"]]


def _announce(stars: Stars, table: pl.DataFrame, origin: Origin) -> None:
    for assumption in origin.assumptions:
        warn(f"Note: {assumption}")
    if stars.origin.simulated:
        warn("Note: the atlas's stars are simulated.")
    if below := table["below_snr_cut"].sum():
        cut = stars.manifest["preparation"]["min_snr"]
        warn(
            f"Note: {below:,} of {len(table):,} stars are below the S/N cut of {cut:g}. Noise adds weirdness."
        )
    for problem, count in table["problem"].drop_nulls().value_counts().sort("problem").iter_rows():
        warn(f"Note: {count:,} of {len(table):,} stars could not be scored: {problem}.")
