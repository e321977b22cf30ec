"""Draw the oddest stars of a real survey with their verdicts, to judge them by eye.

python -m benchmarks.discovery.sheet {lamost,h-alpha,indo-us} OUT.png [--stars 30]

The stars are the first by oddness in the half that the scores were not tuned on.
"""

import argparse

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.discovery import real_sets
from benchmarks.discovery.atlases import atlas_of
from benchmarks.discovery.planting import in_window
from oddstar.discovery.explanation import Explanation

SURVEYS = {
    "lamost": real_sets.lamost_folders,
    "h-alpha": real_sets.h_alpha,
    "indo-us": lambda: in_window(real_sets.indo_us()),
}
COLUMNS = 5
AROUND = 140  # Bins on each side of a feature.


def draw(axes: Axes, title: str, why: Explanation) -> None:
    bins = slice(None)
    if why.stretches and len(why.wavelength) > 6 * AROUND:
        middle = int(np.searchsorted(why.wavelength, why.stretches[0].center))
        bins = slice(max(middle - AROUND, 0), middle + AROUND)
    wavelength, flux = why.wavelength[bins], why.flux[bins]
    for defect in why.defects:
        if defect.low < defect.high:
            axes.axvspan(defect.low, defect.high, color="0.8")
    axes.plot(wavelength, flux, "k", linewidth=0.6)
    axes.plot(wavelength, why.expected[bins], "tab:orange", linewidth=0.6)
    low, high = np.nanquantile(flux, [0.003, 0.997] if bins.stop is None else [0, 1])
    axes.set(xlim=wavelength[[0, -1]], ylim=(low - (high - low) / 20, high + (high - low) / 20))
    feature = why.stretches[0].description.partition(" (")[0] if why.stretches else ""
    axes.set_title(f"{title}: {why.verdict}\n{feature}", fontsize=9, loc="left")
    axes.tick_params(labelsize=8)
    axes.locator_params(nbins=4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("survey", choices=SURVEYS)
    parser.add_argument("out")
    parser.add_argument("--stars", type=int, default=30)
    options = parser.parse_args()
    rows = -(-options.stars // COLUMNS)
    figure = Figure((15, 1.9 * rows + 0.3), layout="constrained")
    with atlas_of(SURVEYS[options.survey](), trees=10) as atlas:
        ids = atlas.top(len(atlas))["source_id"].to_numpy()
        ids = ids[~real_sets.in_tuning_half(ids)][: options.stars].tolist()
        for place, (axes, name) in enumerate(zip(figure.subplots(rows, COLUMNS).flat, ids, strict=False), 1):
            why, star = atlas.explain(name), atlas.star(name)
            kind = star.get("subclass") or star.get("sptype") or ""
            draw(axes, f"{place}. {name} {kind}".strip(), why)
            print(place, name, kind, f"{why.oddness:.1f}", why.verdict + ".", why.summary)
    figure.supxlabel("Vacuum wavelength (nm). Black: the star. Orange: expected. Gray: defects.", fontsize=10)
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
