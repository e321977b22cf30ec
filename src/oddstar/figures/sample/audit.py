"""What a sample's stored audit says of its completeness and purity."""

import numpy as np
import polars as pl

from oddstar.atlas.audit import Audit
from oddstar.figures.drawing.boxes import Box, Key
from oddstar.figures.drawing.plots import Plot
from oddstar.figures.drawing.rulers import Ruler, ends_around
from oddstar.figures.drawing.style import COLORS, INK
from oddstar.figures.exhibits import Omission, Plate, Section, Table
from oddstar.figures.labels import WavelengthUnit
from oddstar.figures.sample.choice import Sample

_TITLE = "Completeness and purity"
_EVERY_SNR = "All S/N"


def audit_section(sample: Sample, unit: WavelengthUnit) -> Section:
    """The last audit of the sample's cut. A report runs none."""
    audit = sample.stars.last_audit()
    if audit is None:
        reason = "These stars have not been audited, so the sample's completeness and purity are not known."
        return Section(_TITLE, [Omission("The audit", reason, "Audit the same cut first.")])
    by_snr = _by_snr(audit)
    caption = (
        "The share of the injected stars that the cut recovered, with 95% Wilson intervals. It holds for "
        "this feature, and says nothing of stars that are odd in another way."
    )
    return Section(
        _TITLE, [unit.reword(audit.summary), _plate(audit, by_snr, caption), _table(audit, by_snr)]
    )


def _by_snr(audit: Audit) -> dict[str, pl.DataFrame]:
    """The trials of all stars, then those of each range of S/N, by rising strength."""
    ordered = audit.completeness.sort("snr_low", "strength")
    parts = ordered.partition_by("snr_low", "snr_high", as_dict=True)
    return {
        _EVERY_SNR if low is None else f"S/N {low:.0f} to {high:.0f}": part
        for (low, high), part in parts.items()
    }


def _plate(audit: Audit, by_snr: dict[str, pl.DataFrame], caption: str) -> Plate:
    keys = [Key(name, color, "line") for name, color in zip(by_snr, (INK, *COLORS), strict=False)]
    strength = Ruler(f"Strength ({audit.strength_unit})", ends_around(audit.completeness["strength"]))

    def draw(box: Box) -> None:
        plot = Plot.within(box.under_legend(keys), strength, Ruler("Completeness", (-0.03, 1.03)))
        for key in reversed(keys):
            x, share, low, high = by_snr[key.name]["strength", "share", "low", "high"].to_numpy().T
            plot.line(x, share, key.color, linewidth=0.8, marker="o", markersize=2.5)
            plot.line(np.repeat(x, 3), np.column_stack([low, high, x * np.nan]).ravel(), key.color)
        plot.frame()

    return Plate("3", caption, (5, 3.2), draw)


def _table(audit: Audit, by_snr: dict[str, pl.DataFrame]) -> Table:
    strengths = by_snr[_EVERY_SNR]["strength"]
    columns = [
        [f"{row['recovered']:,} of {row['trials']:,}" for row in part.iter_rows(named=True)]
        for part in by_snr.values()
    ]
    rows = [[f"{strength:g}", *cells] for strength, *cells in zip(strengths, *columns, strict=True)]
    return Table(
        "The stars recovered, of those injected.", [f"Strength ({audit.strength_unit})", *by_snr], rows
    )
