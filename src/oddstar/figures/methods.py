"""The settings and credits that a methods section needs."""

import re
from typing import Any

from oddstar.atlas.atlas import Atlas
from oddstar.discovery.verdicts import POSSIBLE, RARE, SIGNIFICANT
from oddstar.figures.exhibits import Section, Table
from oddstar.figures.labels import WavelengthUnit
from oddstar.spectra.spectra import Origin
from oddstar.store.manifest import DEFAULT_MAP
from oddstar.tables.credits import SIMBAD_CREDIT

Info = dict[str, Any]

PAPER = "Exploration of groups and outliers in Gaia RVS stellar spectra with metric learning"

_NORMALIZED = {
    "none": "used as given",
    "median": "divided by their median",
    "continuum": "divided by their continuum, a quadratic spline fitted with the lines clipped",
}
# A clause that names an option, as a flag (in atlases built by 0.1.0) or as a keyword.
_ADVICE = re.compile(r"[;,] [^;,]*(--[a-z]|`)[^;]*(?=\.$)")


def methods(atlas: Atlas, unit: WavelengthUnit, *, simbad: bool) -> list[Section]:
    """Paragraphs to adapt for a paper. `simbad` says whether the report shows anything of SIMBAD's."""
    info = atlas.info()
    release = " (Gaia Collaboration 2023, A&A 674, A1)" * (atlas.stars.gaia_release == "DR3")
    credits = [
        f"The method is that of “{PAPER}” (data: doi:10.5281/zenodo.16043466), which builds on Baron & "
        "Poznanski (2017) and Reis et al. (2018). It uses random forests (Breiman 2001) and UMAP (McInnes et "
        "al. 2018).",
        info["credit"],
        f"Also cite the Gaia mission (Gaia Collaboration 2016) and the data release{release}."
        * atlas.stars.gaia_ids,
        SIMBAD_CREDIT * simbad,
    ]
    return [
        Section(
            "Methods",
            [
                unit.reword(_spectra(info)),
                _forest(info),
                _scores(atlas),
                _map(info),
                _provenance(atlas, info),
            ],
        ),
        Section("Credits", [text for text in credits if text]),
    ]


def _spectra(info: Info) -> str:
    low, high = info["window_nm"]
    dropped = "; ".join(f"{reason}: {count:,}" for reason, count in info["dropped"].items())
    survey = "" if info["survey"] == Origin.survey else f" ({info['survey']})"
    masked = " and ".join(f"{start:g} to {stop:g} nm" for start, stop in info["masked_nm"])
    sentences = [
        f"The atlas holds {info['stars']:,} {'simulated ' * info['simulated']}spectra{survey}.",
        f"Of the {info['rows_read']:,} that were read, the others were dropped ({dropped})." * bool(dropped),
        f"Each has {info['bins']:,} bins between {low:g} and {high:g} nm in vacuum.",
        f"The bins from {masked} were left out." * bool(masked),
        "The spectra were resampled to that grid, conserving flux." * info["resampled"],
        f"{info['shifted_to_rest_frame']:,} were shifted to the rest frame by their given velocities."
        if info["shifted_to_rest_frame"]
        else "No velocity shift was applied to them.",
        f"Fluxes were {' or '.join(_NORMALIZED[how] for how in info['normalization'])}.",
        f"Stars needed an S/N ({info['snr_source']}) of at least {info['min_snr']:g}."
        if info["min_snr"]
        else "No cut was made on S/N.",
        f"Gaps in {info['stars_with_gaps']:,} spectra were interpolated for the forest, and left "
        "out of stacks and measurements." * bool(info["stars_with_gaps"]),
        "Absolute magnitudes are not corrected for extinction, and need a parallax of at least "
        f"{info['catalog']['min_parallax_over_error']:g} times its error." * ("abs_g" in info["columns"]),
        "They have no errors, so each star's noise was estimated from its own flux."
        * (not info["flux_errors"]),
        *map(without_advice, info["assumptions"]),
    ]
    return " ".join(filter(None, sentences))


def without_advice(assumption: str) -> str:
    """What was assumed, without how to change it. Nothing is left of one that only names an option."""
    fact = _ADVICE.sub("", assumption)
    return "" if re.search("--[a-z]|`", fact) else fact


def _forest(info: Info) -> str:
    forest = info["forest"]
    return (
        f"A random forest of {forest['trees']:,} trees was trained to tell {forest['training_stars']:,} of "
        f"the spectra from fakes ({forest['fake_share']:g} for each), in which every bin is drawn "
        f"independently from the fluxes in that bin. Each split tried {forest['max_features'] * 100:g}% of "
        f"the bins, and nodes of fewer than {forest['min_samples_split']} rows were not split. Its accuracy "
        f"on held-out rows is {forest['held_out_accuracy']:.4f}. The distance between two stars is the share "
        "of trees in which their leaves differ, and a star's weirdness is its mean distance to all the "
        "others."
    )


def _scores(atlas: Atlas) -> str:
    """An atlas that 0.1.0 built has only its own surprise."""
    if "oddness" not in atlas.scores:
        return (
            "Surprise is how badly a star is predicted by a low-rank model of stars like it, in sigma, "
            "allowing for the many wavelengths and widths that were searched. It is that of the version "
            "that built the atlas; any verdict here is the present version's, and need not agree with it."
        )
    return (
        "Each spectrum was predicted by a low-rank model of similar stars, with every bin weighted by its "
        "error. Defects such as cosmic rays, sky residuals and ripples were told from the survey's own "
        "residuals, and left out or corrected for the next three scores alone; the spectra shown keep them. "
        "Surprise is the strongest departure from that prediction, at any width or in the lines of one "
        "species together. Rarity is how few stars lie near the star in a model of the whole survey. Oddness "
        "is the strongest evidence of surprise, rarity and double lines. All three are in sigma by the "
        "distribution of this survey's own stars of like noise, and so rank stars within this atlas only. "
        "The sigma quoted for a single departure is against its noise and the prediction's error, with no "
        f"allowance for the search. A feature is called real from a surprise of {SIGNIFICANT:g} and possible "
        f"from {POSSIBLE:g}, and a star rare from a rarity of {RARE:g}."
    )


def _map(info: Info) -> str:
    settings = info["maps"][DEFAULT_MAP]
    fitted = min(settings["max_fit"], info["stars"])
    stars = "all stars" if fitted == info["stars"] else f"{fitted:,} stars, and the rest were placed on it"
    return (
        f"The map is a UMAP layout of that distance with {settings['neighbors']} neighbors and a min_dist of "
        f"{settings['min_dist']:g}. It was fitted on {stars}."
    )


def _provenance(atlas: Atlas, info: Info) -> Table:
    rows = [
        ["Build", f"{atlas.stars.build_id}, {info['built']}"],
        ["Survey", "not stated" if info["survey"] == Origin.survey else info["survey"]],
        ["Seed", str(info["seed"])],
        ["Files", f"{info['files_read']:,} read, {len(info['files_skipped']):,} skipped"],
        ["Software", ", ".join(f"{name} {version}" for name, version in info["libraries"].items())],
    ]
    return Table("What it takes to build this atlas again, besides its input.", ["Item", "Value"], rows)
