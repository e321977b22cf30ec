"""The sheet of spectra: each star beside what was expected of it, with its explanation."""

from dataclasses import replace

from oddstar.discovery.explanation import Explanation
from oddstar.figures.drawing.boxes import Box
from oddstar.figures.drawing.style import PAGE_INCHES
from oddstar.figures.exhibits import Card, Exhibit, Section
from oddstar.figures.labels import WavelengthUnit
from oddstar.figures.panels.curves import explanation_panel
from oddstar.figures.sample.choice import Sample
from oddstar.figures.sample.listing import card_anchor

_INCHES = (PAGE_INCHES, 2.3)
_CLOSE_INCHES = 2.2
_CLOSE_WIDTHS, _CLOSE_BINS = 4, 80  # The least that a close view holds: of its departure, and in all.
_NEEDS_CLOSE = 0.3  # Of the window.


def sheet(sample: Sample, unit: WavelengthUnit) -> Section:
    """A card for each of the first stars."""
    count = min(sample.spectra, len(sample.rows))
    which = "Every star" if count == len(sample.stars) else f"The first {count:,} stars"
    exhibits: list[Exhibit] = [
        f"{which} of the table, in black, over the spectrum expected from similar stars (for a rare star, "
        "from the nearest ordinary ones), in orange. Below is their difference over the noise of one bin. "
        "Departures are shaded orange. There the curve is scaled to peak at their significance (the bar), "
        "which weighs all its bins together and allows for the prediction's own error. "
        "Defects are shaded gray. A narrow main departure is enlarged at the right."
    ]
    for place, (source_id, name) in enumerate(zip(sample.ids[:count], sample.names, strict=False)):
        title = f"{place + 1}. {name}" + f" ({source_id})" * (name != source_id)
        exhibits.append(_card(card_anchor(place), title, sample.atlas.explain(source_id), unit))
    return Section("Spectra", exhibits)


def _card(anchor: str, title: str, why: Explanation, unit: WavelengthUnit) -> Card:
    panel, close = replace(explanation_panel(why), unit=unit, legend=False), _close_view(why)

    def draw(box: Box) -> None:
        panel.draw(box.inset(right=_CLOSE_INCHES if close else 0))
        if close:
            replace(panel, limits=close).draw(box.inset(left=box.width - _CLOSE_INCHES))

    lines = [why.summary]
    if len(why.stretches) > 1:
        lines.append(f"All departures: {'; '.join(stretch.text for stretch in why.stretches)}.")
    if defects := why.defects:
        lines.append(f"Defects: {'; '.join(defect.text for defect in defects)}.")
    return Card(anchor, title, why.verdict, [unit.reword(line) for line in lines], _INCHES, draw)


def _close_view(why: Explanation) -> tuple[float, float] | None:
    if not why.stretches:
        return None
    main, (first, last) = why.stretches[0], why.wavelength[[0, -1]]
    width = max(_CLOSE_WIDTHS * (main.high - main.low), _CLOSE_BINS * (last - first) / len(why.wavelength))
    low = min(max((main.low + main.high - width) / 2, first), last - width)
    return (low, low + width) if width < _NEEDS_CLOSE * (last - first) else None
