"""Table 1 of a sample: to read, and as files."""

import math

import polars as pl

from oddstar.figures.exhibits import Table, number
from oddstar.figures.labels import WavelengthUnit
from oddstar.figures.sample.choice import Sample
from oddstar.tables.journals import tabular

_FILES = ("table-1.tex", "table-1.mrt", "table-1.ecsv", "table-1.csv")
_DIGITS = 4
_DECIMALS = {"ra": 5, "dec": 5, "snr": 0}


def listing(sample: Sample, unit: WavelengthUnit) -> Table:
    """The listed stars in order, with their columns rounded."""
    atlas, count = sample.atlas, len(sample.rows)
    columns = {"No.": [str(place + 1) for place in range(count)], "Star": sample.names}
    if sample.names != sample.ids:
        columns["source_id"] = sample.ids
    for values in atlas.table(sample.rows, sample.columns):
        symbol, decimals = atlas.units.get(values.name), _DECIMALS.get(values.name)
        if values.name == "feature_wavelength":
            values, symbol, decimals = values * unit.per_nm, unit.symbol, 2 - unit.shift
        columns[f"{values.name} ({symbol})" if symbol else values.name] = _cells(values, decimals)
    which = f"The first {count:,} of the" if count < len(sample.stars) else "The"
    caption = (
        f"{which} {len(sample.stars):,} {'simulated ' * atlas.stars.origin.simulated}stars of the sample, "
        f"by {'falling' if sample.descending else 'rising'} {sample.by}."
    )
    links = [card_anchor(place) for place in range(min(sample.spectra, count))]
    rows = list(zip(*columns.values(), strict=True))
    return Table(caption, list(columns), rows, _FILES, links)


def listing_files(sample: Sample, table: Table) -> dict[str, bytes]:
    """`listing` as LaTeX; its columns for every star, for a journal; and all columns at full precision."""
    shown = ["source_id", *filter(None, [sample.name_column]), *sample.columns]
    contents = [
        tabular(table.caption, table.header, table.rows).encode(),
        sample.stars.to_bytes("mrt", shown),
        *(sample.stars.to_bytes(format, sample.saved_columns) for format in ("ecsv", "csv")),
    ]
    return dict(zip(_FILES, contents, strict=True))


def card_anchor(place: int) -> str:
    return f"star-{place + 1}"


def _cells(values: pl.Series, decimals: int | None) -> list[str]:
    """Numbers get the decimals that a typical one needs."""
    if not values.dtype.is_float():
        return ["" if value is None else str(value) for value in values]
    sizes = values.filter(values.is_finite() & (values != 0)).abs().to_numpy()
    power = math.floor(math.log10(sorted(sizes)[len(sizes) // 2])) if len(sizes) else 0
    if decimals is None and not -4 <= power < 7:
        return [number(value, f".{_DIGITS - 1}e") for value in values]
    decimals = max(_DIGITS - 1 - power - (power < 2), 0) if decimals is None else decimals
    return [number(value, f"z.{decimals}f") for value in values]
