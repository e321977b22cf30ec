"""Choosing among the spectra in a file's extensions, by their names, sizes and wavelengths."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, assuming
from oddstar.formats.column_names import listed
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Extension
from oddstar.formats.segments import JOINED, are_segments
from oddstar.formats.wavelengths import in_vacuum

_SHORTEST_ARM = 10


def choose(candidates: Sequence[tuple[Extension, Found]], options: ReadOptions) -> Iterator[Found]:
    """For each star the best of its spectra, with those at other wavelengths as its arms."""
    by_stars: dict[object, list[tuple[Extension, Found]]] = {}
    for extension, found in candidates:
        ids = None if found.source_id is None else tuple(found.source_id.tolist())
        by_stars.setdefault(ids, []).append((extension, found))
    return (_best(group, options) for group in by_stars.values())


def _best(candidates: list[tuple[Extension, Found]], options: ReadOptions) -> Found:
    largest = {
        likely: max(found.flux.size for extension, found in candidates if extension.is_likely == likely)
        for likely in {extension.is_likely for extension, _ in candidates}
    }

    def standing(candidate: tuple[Extension, Found]) -> tuple[bool, bool, bool, int]:
        extension, found = candidate
        return (
            found.axis is None,
            not extension.is_likely,
            2 * found.flux.size <= largest[extension.is_likely],
            extension.rank,
        )

    def apart(a: Found, b: Found) -> bool:
        axes = [arm.axis for arm in (a, *a.arms, b, *b.arms)]
        try:
            return all(axes) and are_segments([in_vacuum(axis, options)[0] for axis in axes if axis])
        except InputError:  # Such numbers are no wavelengths.
            return False

    best, *others = sorted(candidates, key=standing)
    kept = [best]
    unused: list[tuple[Extension, Found]] = []
    for other in others:
        rival = next((one for one in kept if not apart(one[1], other[1])), None)
        if rival and standing(rival) == standing(other):
            raise InputError(
                f"{listed([rival[0].name, other[0].name])} hold spectra of the same wavelengths. "
                "Choose one with `hdu=`."
            )
        is_arm = not rival and other[0].rank < Extension.LINES and other[1].flux.shape[-1] >= _SHORTEST_ARM
        (kept if is_arm else unused).append(other)
    found, names = best[1], [extension.name for extension, _ in unused]
    read = listed(extension.name for extension, _ in kept)
    notes = [f"Of several extensions, {read} was read and not {listed(names)}; `hdu=` chooses."] * bool(names)
    return replace(
        found,
        arms=(*found.arms, *(arm for _, other in kept[1:] for arm in (other, *other.arms))),
        origin=assuming(found.origin, *notes, *[JOINED] * (len(kept) > 1)),
        taken=found.taken._replace(flux=f"{found.taken.flux}, in {read}"),
    )
