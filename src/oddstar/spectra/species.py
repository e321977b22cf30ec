"""What can put a feature into a spectrum: gas, dust, molecules and the Earth's air. Vacuum nm."""

from dataclasses import dataclass

from oddstar.spectra.lines import CA_TRIPLET, LINES, PASCHEN, Line


@dataclass(frozen=True)
class Band:
    """A range of wavelengths in which one molecule absorbs."""

    name: str
    low: float
    high: float


def _lines(name: str, sign: int, *wavelengths: float) -> list[Line]:
    return [Line(name, wavelength, sign=sign) for wavelength in wavelengths]


def _named(*names: str) -> list[Line]:
    return [line for line in LINES if line.name.startswith(names)]


FORBIDDEN = (
    *_lines("[O II]", 1, 372.85),
    *_lines("[Ne III]", 1, 386.99),
    *_lines("[O III]", 1, 496.03, 500.82),
    *_lines("[N II]", 1, 654.99, 658.53),
    *_lines("[S II]", 1, 671.83, 673.27),
    *_lines("[S III]", 1, 907.11, 953.32),
)
"""The strong lines of thin, ionized gas."""

NEBULAR = (*FORBIDDEN, *_named("H alpha", "H beta", "H gamma"))
"""The lines by which a nebula or a galaxy is known at any redshift."""

_INFRARED_HYDROGEN = [
    *_lines("Paschen delta", 0, 1005.21),
    *_lines("Paschen gamma", 0, 1094.11),
    *_lines("Paschen beta", 0, 1282.16),
    *_lines("Brackett gamma", 0, 2166.12),
]
_IONIZED_HELIUM = _lines("He II", 0, 468.70, 541.30)
_DIFFUSE_BANDS = [Line("DIB", at, True, -1) for at in (442.95, 578.21, 579.87, 628.56, 661.54, 1527.3)]
_HEAVY = [*_lines("Sr II", -1, 407.89, 421.67), *_lines("Ba II", -1, 455.53, 614.34, 649.87)]

NAMED = (
    *LINES,
    *FORBIDDEN,
    *_INFRARED_HYDROGEN,
    *_IONIZED_HELIUM,
    *_DIFFUSE_BANDS,
    *_HEAVY,
    *_lines("He I", 0, 706.71, 1083.33, 2058.69),
    *_lines("K I", -1, 1169.3, 1177.4, 1243.6, 1252.6),
    *_lines("Na I", -1, 1138.5, 1140.7, 2206.2, 2209.0),
)
"""Every line that an explanation may name."""

SOLITARY = (
    *_named("H alpha"),
    *_lines("[O III]", 1, 500.82),
    *_lines("[N II]", 1, 658.53),
    *_lines("He II", 1, 468.70),
    *_lines("He I", 1, 1083.33),
    *_lines("Paschen beta", 1, 1282.16),
    *_lines("Brackett gamma", 1, 2166.12),
    *_lines("Li I", -1, 670.96),
    *_lines("Na I D", -1, 589.16, 589.76),
    *(line for line in NAMED if line.name == "DIB" and not 570 < line.wavelength < 630),
)
"""Lines that are often odd while no other is, so that a lone feature there need be no defect."""

MULTIPLETS = {
    "Ca II triplet": CA_TRIPLET,
    "Ca II H and K": (393.478, 396.959),
    "Balmer lines": tuple(line.wavelength for line in _named("H ")),
    "Paschen lines": (*PASCHEN.values(), *(line.wavelength for line in _INFRARED_HYDROGEN[:3])),
    "Brackett lines": tuple(line.wavelength for line in _named("Brackett")),
    "He I lines": tuple(line.wavelength for line in NAMED if line.name == "He I"),
    "[O III] lines": (496.03, 500.82),
    "[N II] and [S II] lines": (658.53, 671.83, 673.27),
    "Mg I b lines": tuple(line.wavelength for line in _named("Mg I b")),
    "Sr II and Ba II lines": tuple(line.wavelength for line in _HEAVY),
    "diffuse bands": tuple(line.wavelength for line in _DIFFUSE_BANDS[1:]),
}
"""Lines that grow and fade together."""

MOLECULAR = (
    *(Band("CN", *limits) for limits in ((385, 388.5), (414, 421.7), (790, 800))),
    Band("CH G band", 428, 431.6),
    *(Band("C2", *limits) for limits in ((466, 473.9), (505, 516.7), (552, 563.7))),
    *(
        Band("TiO", *limits)
        for limits in ((495.5, 502), (544.9, 551), (615, 629), (705.5, 716), (885.9, 894))
    ),
    *(Band("CaH", *limits) for limits in ((637, 640), (675, 700))),
    Band("FeH", 986, 1010),
    Band("VO", 1040, 1080),
    *(Band("H2O", *limits) for limits in ((1110, 1160), (1330, 1520), (1750, 2050))),
    *(Band("CH4", *limits) for limits in ((1600, 1740), (2200, 2290))),
    Band("CO", 2292, 2400),
)
"""Bands of cool atmospheres."""

SKY_LINES = (
    *_lines("Hg", 0, 404.77, 435.96, 546.23, 577.12, 579.23),
    *_lines("[O I]", 0, 557.89, 630.21, 636.55),
    *_lines("Na", 0, 568.42, 568.98, 589.16, 589.76, 818.55, 819.71),
    *_lines("K", 0, 766.70, 770.11),
)
"""Airglow and street lamps, in the observer's frame."""

TELLURIC = (
    *(Band("O2", *limits) for limits in ((627.5, 631), (686.5, 696), (759, 770), (1260, 1275))),
    *(Band("H2O", *limits) for limits in ((716, 734), (812, 838), (893, 990), (1110, 1160))),
    *(Band("H2O", *limits) for limits in ((1340, 1500), (1790, 1970))),
    Band("CO2", 2000, 2080),
)
"""Absorption by the Earth's air, in the observer's frame."""
