"""What a user should know about a build's stars before trusting its results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.pipeline.ingest.quality_cuts import REPEATED, QualityCuts
from oddstar.pipeline.ingest.snr import ESTIMATED, FLUX_OVER_ERROR, SNR_COLUMNS
from oddstar.pipeline.ingest.spectra_stage import Ingest
from oddstar.pipeline.kept_stars import KeptStars
from oddstar.pipeline.settings import BuildSettings
from oddstar.progress import first_few, say, warn
from oddstar.spectra.preparation import Preparation, masked_bins
from oddstar.store.arrays import gather

_LISTED = 5
_GAP_STARS = 1000
_SHARING_A_GAP = 0.05
"""Share of the stars. Fewer than this form no region of their own on the map."""
_WIDE_GAP = 0.02
"""Share of the window."""
_OTHER_STEP = 1.5
_INHERITED = "Added files were put on the grid that the atlas had, which is within 1% of a fresh build's."


def notes_on(cuts: QualityCuts, stars: KeptStars, ingest: Ingest, settings: BuildSettings) -> list[str]:
    """Sentences for the manifest."""
    return [
        *_snr_notes(cuts),
        *_frame_notes(cuts, settings),
        *_spectrum_notes(cuts),
        *_mixture_notes(cuts),
        *_gap_notes(stars, ingest.reading.preparation),
        *[_INHERITED] * ingest.grid_is_inherited,
    ]


def announce(facts: dict[str, Any]) -> None:
    """Tell the user what was kept, dropped, matched and assumed, before the long stages start."""
    counts, (low, high), skipped = facts["counts"], facts["preparation"]["window"], facts["inputs"]["skipped"]
    say(
        f"Kept {facts['stars']:,} of {counts['read']:,} stars ({facts['origin']['survey']}), "
        f"on {facts['bins']:,} bins from {low:g} to {high:g} nm"
    )
    for reason, count in counts["dropped"].items():
        warn(f"  dropped {count:,}: {reason}")
    for message in skipped[:_LISTED]:
        warn(f"  skipped {message}")
    if len(skipped) > _LISTED:
        warn(f"  skipped {len(skipped) - _LISTED:,} more files, which `oddstar info` lists")
    if facts["catalog"]["files"]:
        say(f"The catalog matches {facts['catalog']['stars_matched']:,} of {facts['stars']:,} stars")
    for note in (*facts["origin"]["assumptions"], *facts["notes"]):
        warn(f"Note: {note}")


def _of(some: pl.DataFrame, cuts: QualityCuts) -> str:
    """Such as "3 of 600 stars (in a.fits, b.fits)", naming files unless it is all stars."""
    if len(some) == len(cuts.kept):
        return f"All {len(some):,} stars"
    files = first_few(some["short_file"].drop_nulls().unique().sort().to_list(), _LISTED)
    return f"{len(some):,} of {len(cuts.kept):,} stars" + f" (in {files})" * bool(files)


def _snr_notes(cuts: QualityCuts) -> Iterator[str]:
    kept = cuts.kept
    for source in kept.filter("gaia_rvs")["snr_source"].drop_nulls().unique().sort():
        if source not in (SNR_COLUMNS[0], ESTIMATED):
            yield f"S/N is {source}, not the paper's {SNR_COLUMNS[0]}."
    if len(without := kept.filter(~pl.col("has_errors"))):
        estimated = f" Their S/N is {ESTIMATED}, not {FLUX_OVER_ERROR}." * (
            ESTIMATED in without["snr_source"]
        )
        yield f"{_of(without, cuts)} have no flux errors.{estimated}"
    if cuts.min_snr and len(uncut := kept.filter(pl.col("snr_cut") == 0)):
        yield (
            f"{_of(uncut, cuts)} are spared the paper's S/N cut of {cuts.min_snr:g}, which is for Gaia's own "
            "S/N. `min_snr=` cuts all stars."
        )


def _frame_notes(cuts: QualityCuts, settings: BuildSettings) -> Iterator[str]:
    kept = cuts.kept
    if unshifted := kept["unshifted"].sum():
        yield (
            f"{unshifted:,} stars have no velocity and stay in the observed frame. "
            "Name a catalog column with `velocity_column=` to shift them."
        )
    if settings.shift and any(treatment.origin.rest_frame for treatment in cuts.treatments):
        yield "Spectra that are published in the rest frame were not shifted again."
    if given := (kept["given_velocity"].is_not_nan() & kept["velocity"].is_not_nan()).sum():
        yield f"{given:,} stars were shifted by the column {settings.velocity_column}."


def _spectrum_notes(cuts: QualityCuts) -> Iterator[str]:
    kept = cuts.kept
    if len(bad := kept.filter(pl.col("bad_bins") > 0)):
        yield (
            f"{_of(bad, cuts)} have bins with a fill value, or with an error that is not positive and "
            f"finite. Those {bad['bad_bins'].sum():,} bins are gaps."
        )
    if len(flat := kept.filter("constant")):
        yield f"{_of(flat, cuts)} have the same flux in every bin."
    if len(twins := kept.filter(~pl.col("constant"), pl.col("file_checksum").is_duplicated())):
        yield f"{_of(twins, cuts)} have the very spectrum of another star. `oddstar identical` lists them."


def _mixture_notes(cuts: QualityCuts) -> Iterator[str]:
    kept = cuts.kept
    if kept["source_id"].dtype == pl.String:
        named = kept.filter(pl.col("source_id").cast(pl.Int64, strict=False).is_null())
        if 0 < 2 * len(named) < len(kept):
            yield f"All ids are text, since {_of(named, cuts)} have ids such as {named['source_id'][0]!r}."
    lost = cuts.log.filter(reason=REPEATED).join(cuts.log.filter(cuts.keep), "source_id")
    lost = lost.filter(pl.col(name) != pl.col(f"{name}_right") for name in ("file", "checksum"))
    if len(lost):
        yield (
            f"{len(lost):,} spectra were dropped for a better one of the same id in another file, such as "
            f"{lost['source_id'][0]}. If they are other stars, `columns='id=none'` names them for their "
            "files."
        )
    if len(ways := sorted({treatment.normalization for treatment in cuts.treatments})) > 1:
        yield f"The formats were normalized differently ({', '.join(ways)}). `normalize=` picks one way."
    ratio = np.abs(np.log(kept["step"].to_numpy() / kept["step"].quantile(0.5, "lower")))
    powers = sorted(filter(None, {treatment.origin.resolving_power for treatment in cuts.treatments}))
    advice = "The map may sort stars by resolution: color it by survey or file to see."
    if len(other := kept.filter(ratio >= np.log(_OTHER_STEP))):
        steps = f"bins up to {np.exp(ratio.max()):.2g} times wider or narrower than the rest"
        yield f"{_of(other, cuts)} came with {steps}. {advice}"
    elif powers and powers[-1] >= _OTHER_STEP * powers[0]:
        yield f"The spectra have resolving powers from {powers[0]:,.0f} to {powers[-1]:,.0f}. {advice}"


def _gap_notes(stars: KeptStars, preparation: Preparation) -> Iterator[str]:
    wavelength = preparation.wavelength
    for low, high in preparation.mask:
        if not masked_bins(wavelength, [(low, high)]).any():
            yield f"The mask from {low:g} to {high:g} nm holds no bin of the window."
    gaps = np.isnan(gather((part.flux() for part in stars.parts), stars.sample(_GAP_STARS, "gaps")))
    share = gaps.mean(axis=0)
    shared = np.minimum(share, 1 - share) >= _SHARING_A_GAP
    widest = max(_runs(shared), key=len, default=np.empty(0, np.int64))
    if len(widest) >= max(2, _WIDE_GAP * len(wavelength)):
        yield (
            f"About {share[widest].mean():.0%} of the stars have a gap from {wavelength[widest[0]]:.6g} to "
            f"{wavelength[widest[-1]]:.6g} nm, and the map may sort stars by it. `mask=` leaves a range out "
            "for all."
        )


def _runs(flags: NDArray[np.bool_]) -> list[NDArray[np.int64]]:
    places = np.flatnonzero(flags)
    return np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
