"""What a rebuild changes, and refusing one that would lose what its user may not mean to."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from oddstar.errors import InputError
from oddstar.pipeline.ingest.quality_cuts import QualityCuts
from oddstar.pipeline.rebuilding.marked import marked_ids
from oddstar.pipeline.rebuilding.previous import ADDED, PreviousBuild
from oddstar.progress import first_few, warn
from oddstar.store.manifest import Manifest


def check_losses(previous: PreviousBuild, cuts: QualityCuts, paths: Sequence[Path], replace: bool) -> None:
    """Refuse to drop inputs or most stars, or to part the user's work from its spectra, unless told to."""
    losses = list(_losses(previous, cuts, paths))
    if losses and not replace:
        adding = " To add files to the atlas, use `add=True`." * bool(
            paths and _left_out(previous.manifest, paths)
        )
        raise InputError(
            f"This build would {', and '.join(losses)}. The atlas {previous.path} is unchanged.{adding} "
            "To go ahead, use `replace=True`, or build into another folder."
        )
    for loss in losses:
        warn(f"Changed: as asked, this build will {loss}")


def announce_changes(previous: PreviousBuild, facts: dict[str, Any], columns: Sequence[str]) -> None:
    """Say how the stars, the grid, the S/N cut and the catalog's columns differ from the last build's."""
    old, new = previous.manifest, facts["preparation"]
    changes = []
    if previous.continued is not None:
        staying = previous.continued.drop_nulls(ADDED)
        counts = {
            "stars are added": facts["stars"] - len(staying),
            "stars leave": old.stars - len(staying),
            "of those that leave come back under another id": len(previous.renamed),
            "stars have another spectrum": int(staying["other_spectrum"].sum()),
        }
        changes += [f"{count:,} {what}" for what, count in counts.items() if count]
    grids = [
        f"{bins:,} bins from {low:g} to {high:g} nm"
        for bins, (low, high) in ((facts["bins"], new["window"]), (old.bins, old.preparation.window))
    ]
    cuts = [
        f"{cut:g} in {source}" if cut else "none"
        for cut, source in (
            (new["min_snr"], new["snr_source"]),
            (old.preparation.min_snr, old.preparation.snr_source),
        )
    ]
    for what, (after, before) in {"the grid": grids, "the S/N cut": cuts}.items():
        changes += [f"{what} is now {after}, and was {before}"] * (after != before)
    listed = (name for name, stage in old.columns.items() if stage == old.stages["columns"])
    if gone := [name for name in listed if name not in columns]:
        changes.append(f"these columns go: {first_few(gone)}")
    for change in changes:
        warn(f"Changed: {change}")


def _losses(previous: PreviousBuild, cuts: QualityCuts, paths: Sequence[Path]) -> Iterator[str]:
    before, left_out = previous.manifest.stars, _left_out(previous.manifest, paths)
    if previous.stars is None or previous.continued is None:
        leaving = unread = before - len(cuts.kept)
    else:
        leaving = before - previous.continued[ADDED].count()
        unread = int(
            (~previous.stars["source_id"].is_in(cuts.log["source_id"].cast(pl.String).implode())).sum()
        )
    if left_out and unread > 0:
        yield f"leave out {first_few(left_out)}, and so drop {unread:,} of the atlas's {before:,} stars"
    elif 2 * leaving > before:
        yield f"drop {leaving:,} of the atlas's {before:,} stars"
    if previous.continued is not None:
        other = previous.continued.filter("other_spectrum")["source_id"]
        for ids, what in ((other, "put other spectra under"), (previous.renamed, "change")):
            if len(ids) and len(marked := ids.filter(ids.is_in(marked_ids(previous.path)))):
                yield f"{what} {len(marked):,} labeled or grouped ids ({first_few(marked.to_list())})"


def _left_out(previous: Manifest, paths: Sequence[Path]) -> list[str]:
    """The last build's inputs that are not among these, nor inside them."""
    if not previous.inputs.paths:
        return ["the spectra that were given in memory"] * bool(paths)
    given = {path.resolve() for path in paths}
    places = {path: Path(path).resolve() for path in previous.inputs.paths}
    return [path for path, place in places.items() if given.isdisjoint([place, *place.parents])]
