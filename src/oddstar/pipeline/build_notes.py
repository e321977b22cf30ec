"""What a build found out about its inputs, for the manifest and for the user."""

from dataclasses import asdict
from typing import Any

from oddstar.pipeline.catalog_join import Catalogs, are_gaia_ids
from oddstar.pipeline.ingest.quality_cuts import QualityCuts
from oddstar.pipeline.ingest.snr import SNR_COLUMNS
from oddstar.pipeline.ingest.spectra_stage import Ingest
from oddstar.pipeline.settings import BuildSettings
from oddstar.progress import say, warn
from oddstar.store.stages import Stage

_LISTED = 5


def describe_stars(
    ingest: Ingest, cuts: QualityCuts, catalogs: Catalogs, columns: Stage, settings: BuildSettings
) -> dict[str, Any]:
    """The entries of the manifest that describe the stars and their preparation."""
    kept, origin, wavelength = cuts.kept, cuts.origin, ingest.reading.preparation.wavelength
    return {
        "stars": len(kept),
        "bins": len(wavelength),
        "gaia_ids": are_gaia_ids(kept["source_id"], origin),
        "has_errors": cuts.has_errors,
        "origin": asdict(origin),
        "preparation": {
            "window": [round(float(wavelength[0]), 6), round(float(wavelength[-1]), 6)],
            "resampled": any(kind["resampled"] for kind in cuts.kinds),
            "grid_is_inherited": ingest.grid_is_inherited,
            "normalization": sorted({kind["normalization"] for kind in cuts.kinds}),
            "snr_source": cuts.snr_source,
            "min_snr": cuts.min_snr,
        },
        "counts": {
            "read": len(cuts.log),
            "dropped": cuts.dropped_counts(),
            "shifted": int(kept["velocity"].is_not_nan().sum()),
            "with_gaps": int((kept["gap_share"] > 0).sum()),
        },
        "catalog": {
            "files": [str(file.absolute()) for file in catalogs.files],
            "id_column": catalogs.id_column if catalogs.files else None,
            "stars_matched": columns.facts["matched"] if catalogs.files else None,
            "min_parallax_over_error": settings.min_parallax_over_error,
            "stars_left_empty": columns.facts["empty"],
        },
        "units": columns.facts["units"],
        "notes": [
            *_snr_notes(cuts),
            *_frame_notes(cuts, settings),
            *_other_notes(ingest, cuts, columns),
        ],
    }


def announce(found: dict[str, Any], skipped: list[str]) -> None:
    """Tell the user what was kept, dropped, matched and assumed, before the long stages start."""
    counts, (low, high) = found["counts"], found["preparation"]["window"]
    say(
        f"Kept {found['stars']:,} of {counts['read']:,} stars ({found['origin']['survey']}), "
        f"on {found['bins']:,} bins from {low:g} to {high:g} nm"
    )
    for reason, count in counts["dropped"].items():
        warn(f"  dropped {count:,}: {reason}")
    for message in skipped[:_LISTED]:
        warn(f"  skipped {message}")
    if len(skipped) > _LISTED:
        warn(f"  skipped {len(skipped) - _LISTED:,} more files, which `oddstar info` lists")
    if found["catalog"]["files"]:
        say(f"The catalog matches {found['catalog']['stars_matched']:,} of {found['stars']:,} stars")
    for note in (*found["origin"]["assumptions"], *found["notes"]):
        warn(f"Note: {note}")


def _snr_notes(cuts: QualityCuts) -> list[str]:
    if cuts.snr_source is None:
        return ["There are no flux errors and no catalog S/N, so there is no snr column and no S/N cut."]
    if cuts.snr_source == SNR_COLUMNS[0]:
        return []
    return [f"S/N is {cuts.snr_source}, not the paper's {SNR_COLUMNS[0]}."]


def _frame_notes(cuts: QualityCuts, settings: BuildSettings) -> list[str]:
    notes, kept = [], cuts.kept
    if unshifted := kept["unshifted"].sum():
        notes.append(
            f"{unshifted:,} stars have no velocity and stay in the observed frame. "
            "Name a catalog column with `velocity_column=` to shift them."
        )
    if settings.shift and any(kind["origin"]["rest_frame"] for kind in cuts.kinds):
        notes.append("Spectra that are published in the rest frame were not shifted again.")
    if given := (kept["given_velocity"].is_not_nan() & kept["velocity"].is_not_nan()).sum():
        notes.append(f"{given:,} stars were shifted by the column {settings.velocity_column}.")
    return notes


def _other_notes(ingest: Ingest, cuts: QualityCuts, columns: Stage) -> list[str]:
    notes = [f"The catalog's column {old} is called {new}." for old, new in columns.facts["renamed"].items()]
    if not cuts.has_errors and any(kind["has_errors"] for kind in cuts.kinds):
        notes.append("Some files have no flux errors, so the atlas uses none.")
    if len(ways := sorted({kind["normalization"] for kind in cuts.kinds})) > 1:
        notes.append(
            f"The formats were normalized differently ({', '.join(ways)}). `normalize=` picks one way."
        )
    if ingest.grid_is_inherited and any(kind["resampled"] for kind in cuts.kinds):
        notes.append("Some files were put on the grid that an earlier build chose without them.")
    return notes
