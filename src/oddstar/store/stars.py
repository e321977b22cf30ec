"""A read-only view of one finished build."""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from zipfile import BadZipFile

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from oddstar.errors import InputError
from oddstar.metric.neighbors import distances
from oddstar.metric.sampling import choose
from oddstar.progress import first_few, warn
from oddstar.spectra.ids import id_series, ids_to_numpy, same_ids
from oddstar.spectra.releases import grid_release, named_release
from oddstar.spectra.spectra import PreparedSpectra
from oddstar.store.arrays import (
    DROPPED,
    LEAF_COUNTS,
    WAVELENGTH,
    Part,
    allow_open_files,
    gather,
    gather_errors,
    map_array,
    stored_parts,
)
from oddstar.store.manifest import COLUMNS, MANIFEST, RECORD, STAGES, check_files, damaged, read_manifest
from oddstar.store.summary import summarize
from oddstar.threads import map_threads

if TYPE_CHECKING:
    from oddstar.discovery.model import DiscoveryModel
    from oddstar.metric.forest import Forest
    from oddstar.metric.starmap import StarMap


class RebuiltError(InputError):
    """A later build has deleted a file that a view had yet to load."""


class Stars:
    """The stars of an atlas as one build left them: columns, spectra, leaves and models.

    Columns and models load on first use, and any thread may ask for them. The view stays whole while the
    atlas is rebuilt; `is_current` tells when to open a new one. "Rows" are row numbers into the atlas.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        try:
            self._open()
        except RebuiltError:
            self._open()
        self._columns: dict[str, pl.Series] = {}
        self.build_id: str = self.manifest.build_id
        """Changes when the rows, the spectra or the forest do."""
        self.gaia_ids: bool = self.manifest.gaia_ids
        """Whether the ids are real Gaia source ids."""
        self.column_names: list[str] = list(self.manifest.columns)
        ours = [name for name in self.column_names if self.column_version(name) != self.stage("columns").name]
        self.scores: list[str] = [name for name in ours if f"{name}_rank" in ours]
        """The columns by which the build ranked its stars."""
        self.ranking: str = "oddness" if "oddness" in self.scores else "weirdness"
        """The one by which stars are listed unless another is asked for."""
        self.units: dict[str, str] = self.manifest.units
        self.maps: list[str] = list(self.manifest.maps)

    def __len__(self) -> int:
        return self.manifest.stars

    def is_current(self) -> bool:
        """False once another build has replaced the one that this view shows."""
        return self._manifest_stamp() == self._stamp

    def info(self) -> dict[str, Any]:
        """Settings, counts, dropped rows by reason and time per stage."""
        return summarize(self.manifest)

    def stage(self, role: str) -> Path:
        """The folder of a stage, such as ``"forest"`` or ``"map:default"``."""
        return self.path / STAGES / self.manifest.stages[role]

    def revision(self, role: str) -> int | None:
        """The revision of the code that made a stage, or None if the atlas has no such stage."""
        if role not in self.manifest.stages:
            return None
        with self._reading(f"the record of {role}"):
            return int(json.loads((self.stage(role) / RECORD).read_bytes())["made_from"].get("revision", 1))

    def column(self, name: str) -> pl.Series:
        """One column for all stars. Missing values are null."""
        if name not in self._columns:
            file = self.path / STAGES / self.column_version(name) / COLUMNS
            with self._reading(f"the column {name}"):
                # By position, because Polars takes names such as "*" for patterns.
                position = list(pl.scan_parquet(file, glob=False).collect_schema()).index(name)
                values = pl.scan_parquet(file, glob=False).select(pl.nth(position)).collect()
            self._columns[name] = values.to_series().rechunk()
        return self._columns[name]

    def column_version(self, name: str) -> str:
        """Text that changes whenever the column's values may have."""
        if name not in self.manifest.columns:
            raise InputError(f"The atlas has no column {name!r}. It has: {', '.join(self.column_names)}.")
        return self.manifest.columns[name]

    def table(self, rows: ArrayLike | None = None, names: Sequence[str] | None = None) -> pl.DataFrame:
        """Some rows (default: all) of some columns (default: all)."""
        columns = [self.column(name) for name in (self.column_names if names is None else names)]
        return pl.DataFrame(columns) if rows is None else pl.DataFrame(columns)[self._checked(rows)]

    @cached_property
    def source_id(self) -> NDArray[Any]:
        """(n,) int64 or text: of a fixed width, unless a few ids are far longer than all others."""
        return ids_to_numpy(self.column("source_id"))

    @cached_property
    def gaia_release(self) -> str | None:
        """The Gaia release of the ids, such as ``"DR3"``; None if they are not Gaia's, or nothing tells."""
        ids = self.column("source_id")
        if self.origin.simulated or not ids.dtype.is_integer():
            return None
        if "designation" in self.column_names and (named := named_release(self.column("designation"), ids)):
            return named
        return grid_release(self.wavelength) if self.gaia_ids else None

    def rows_of(
        self, ids: Iterable[Any], *, missing: Literal["raise", "skip"] = "raise"
    ) -> NDArray[np.int64]:
        """The rows of stars, in the order of `ids`. An unknown id is an `InputError`, or skipped."""
        values = ids if isinstance(ids, np.ndarray) else list(ids)
        if len(values) == 0:
            return np.empty(0, np.int64)
        asked, known = id_series(values, release=self.gaia_release), self.column("source_id")
        wanted = same_ids(asked, known)
        hits = known.is_in(wanted.implode()).arg_true()
        rows = wanted.replace_strict(known[hits], hits, default=None, return_dtype=pl.Int64)
        if missing == "raise" and rows.has_nulls():
            raise self._unknown(asked.filter(rows.is_null()).cast(pl.String))
        return rows.drop_nulls().to_numpy(writable=True)

    def sample(self, mask: NDArray[np.bool_], count: int) -> NDArray[np.int64]:
        """Rows of up to `count` of the stars in a mask, increasing. A hash of the ids picks them."""
        if count < 1:
            raise InputError(f"A sample needs at least one star, not {count}.")
        if count >= np.count_nonzero(mask):
            return np.flatnonzero(mask)
        return np.sort(self._shuffled[mask[self._shuffled]][:count])

    @cached_property
    def _shuffled(self) -> NDArray[np.int64]:
        return choose(self.source_id, len(self), 0, "sample")

    def spectra(self, rows: ArrayLike) -> PreparedSpectra:
        """The prepared spectra of some rows, NaN where nothing was measured."""
        picked = self._checked(rows)
        flux = gather((part.flux for part in self.parts), picked)
        flux_error = gather_errors(self.parts, picked)
        ids, velocity = self.source_id[picked], self._applied_velocity[picked]
        return PreparedSpectra(
            ids, self.wavelength, flux, flux_error, origin=self.origin, applied_velocity=velocity
        )

    @cached_property
    def _applied_velocity(self) -> NDArray[np.float64]:
        shifted = "applied_velocity" in self.column_names
        return self.column("applied_velocity").fill_null(0).to_numpy() if shifted else np.zeros(len(self))

    def leaves(self, rows: ArrayLike) -> NDArray[np.uint16]:
        """(len(rows), trees): the leaf of each star in each tree."""
        return gather([part.leaves for part in self.parts], self._checked(rows))

    def nearest(self, row: int, k: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The rows and distances of a star's `k` exact neighbors, nearest first, itself excluded.

        Ties go by id, so that the order of the input files plays no part.
        """
        query, k = self.leaves([row]), min(k, len(self) - 1)
        distance = np.concatenate(
            list(map_threads(lambda part: distances(query, part.leaves)[0], self.parts))
        )
        distance[row] = np.inf
        rows = np.flatnonzero(distance <= np.partition(distance, k - 1)[k - 1])
        rows = rows[np.lexsort((ids_to_numpy(self.column("source_id").gather(rows)), distance[rows]))[:k]]
        return rows, distance[rows]

    @cached_property
    def forest(self) -> Forest:
        from oddstar.metric.forest import Forest

        with self._reading("the forest"):
            return Forest.load(self.stage("forest"))

    @cached_property
    def leaf_counts(self) -> NDArray[np.int64]:
        """(trees, max_leaves): how many of the atlas's stars are in each leaf."""
        with self._reading("the leaf counts"):
            counts: NDArray[np.int64] = np.load(self.stage("leaves") / LEAF_COUNTS)
        return counts

    @cached_property
    def discovery_model(self) -> DiscoveryModel:
        """The build's own. For an atlas that an earlier release built, it is learned anew and not saved."""
        from oddstar.discovery.model import REVISION, DiscoveryModel

        if self.revision("oddness_model") == REVISION:
            with self._reading("the discovery model"):
                return DiscoveryModel.load(self.stage("oddness_model"), mapped=True)
        from oddstar.discovery.fitting import fit_discovery, reference_stars

        warn("Note: an earlier release built this atlas, so its model is learned anew. A rebuild keeps it.")
        seed = self.manifest.settings.seed
        rows = choose(self.source_id, reference_stars(len(self.wavelength)), seed, "oddness")
        return fit_discovery(self.spectra(rows), seed)

    def star_map(self, name: str) -> StarMap:
        """The fitted map on which new stars are placed."""
        from oddstar.metric.starmap import StarMap

        with self._reading(f"the map {name}"):
            return StarMap.load(self.stage(f"map:{name}"))

    @cached_property
    def dropped(self) -> pl.DataFrame:
        """Every input row that is not in the atlas: ``source_id``, ``reason``, ``snr`` and ``file``."""
        with self._reading("the list of dropped rows"):
            return pl.read_parquet(self.stage("columns") / DROPPED, glob=False)

    def _open(self) -> None:
        self._stamp = self._manifest_stamp()
        self.manifest = read_manifest(self.path)
        with self._reading("a file"):
            check_files(self.path, self.manifest)
            places = [(self.path / STAGES / p.folder, p.start, p.stop) for p in self.manifest.parts]
            self.stored_parts = stored_parts(places, self.manifest.has_errors)
            # Mapped at once, because a rebuild deletes these files and only a mapped file outlives that.
            self.parts = self._map_parts()
            self.wavelength: NDArray[np.float64] = np.load(self.stored_parts[0].folder / WAVELENGTH)
            self.origin = self.manifest.origin

    def _map_parts(self) -> list[Part]:
        allow_open_files(3 * len(self.stored_parts))
        mapped = cache(map_array)  # Parts that share a file share one map of it.
        leaves = self.stage("leaves")
        return [
            Part(
                part.first_row,
                part.flux(mapped),
                part.flux_error(mapped),
                map_array(leaves / part.leaves_file),
            )
            for part in self.stored_parts
        ]

    def _checked(self, rows: ArrayLike) -> NDArray[np.int64]:
        picked = np.atleast_1d(rows)
        picked = np.flatnonzero(picked) if picked.dtype == bool else picked.astype(np.int64, copy=False)
        if len(picked) and not 0 <= picked.min() <= picked.max() < len(self):
            raise IndexError(f"Rows must be from 0 to {len(self) - 1}.")
        return picked

    def _unknown(self, ids: pl.Series) -> InputError:
        message = f"The atlas has no star {first_few(ids.to_list(), 5)}."
        reasons = self.dropped.filter(pl.col("source_id").cast(pl.String) == ids[0])["reason"]
        return InputError(f"{message} {ids[0]} was dropped: {reasons[0]}." if len(reasons) else message)

    def _manifest_stamp(self) -> tuple[int, int, int] | None:
        try:
            status = (self.path / MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            if not self.is_current():
                raise RebuiltError(f"The atlas {self.path} has been rebuilt. Open it again.") from None
            if isinstance(error, InputError):
                raise
            if isinstance(error, PermissionError) or getattr(error, "errno", None) in _NOT_DAMAGE:
                raise InputError(f"Cannot read the atlas {self.path}: {error}.") from None
            raise damaged(self.path, f"{what} cannot be read") from error


_NOT_DAMAGE = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO)
_UNREADABLE = (
    *(OSError, ValueError, EOFError, KeyError, TypeError, BadZipFile),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)
