"""What ``oddstar info`` tells about an atlas."""

from pathlib import Path
from typing import Any

from msgspec import json, to_builtins

from oddstar.store.manifest import Manifest, check_files, read_manifest


def read_summary(path: Path) -> dict[str, Any]:
    """`summarize` for the atlas in a folder, without the time it takes to import NumPy and Polars."""
    manifest = read_manifest(path)
    check_files(path, manifest)
    return summarize(manifest)


def summarize(manifest: Manifest) -> dict[str, Any]:
    """An atlas's settings, counts and times, as JSON values in the order in which they are shown."""
    origin, preparation, counts = manifest.origin, manifest.preparation, manifest.counts
    facts = {
        "survey": origin.survey,
        "simulated": origin.simulated,
        "stars": manifest.stars,
        "rows_read": counts.read,
        "dropped": counts.dropped,
        "inputs": manifest.inputs.paths,
        "files_read": manifest.inputs.files,
        "files_skipped": manifest.inputs.skipped,
        "bins": manifest.bins,
        "window_nm": preparation.window,
        "masked_nm": manifest.settings.mask,
        "resampled": preparation.resampled,
        "normalization": preparation.normalization,
        "shifted_to_rest_frame": counts.shifted,
        "stars_with_gaps": counts.with_gaps,
        "flux_errors": manifest.has_errors,
        "snr_source": preparation.snr_source,
        "min_snr": preparation.min_snr,
        "catalog": manifest.catalog,
        "seed": manifest.settings.seed,
        "forest": to_builtins(manifest.settings.forest) | to_builtins(manifest.forest),
        "maps": manifest.maps,
        "columns": list(manifest.columns),
        "assumptions": origin.assumptions,
        "notes": manifest.notes,
        "credit": origin.credit,
        "built": manifest.created,
        "stars_added": {str(number): date for number, date in enumerate(manifest.additions, 1)},
        "seconds": manifest.seconds,
        "reused": manifest.reused,
        "libraries": manifest.libraries,
    }
    return json.decode(json.encode(facts))
