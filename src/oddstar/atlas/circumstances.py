"""Whether an oddity follows a plate, a fiber or a night, as a fault of the instrument would."""

import numpy as np
from scipy.special import bdtrc

from oddstar.store.stars import Stars

_COLUMNS = {
    "plate": "on plate",
    "fiber": "in fiber",
    "date": "of the night",
    "night": "of the night",
    "mjd": "of MJD",
}
_FEWEST = 3
_BY_CHANCE = 1e-3


def shared_circumstances(stars: Stars, row: int, within: float) -> list[str]:
    """A sentence for each circumstance of a star under which its feature is far more common than elsewhere.

    Two stars have the same feature if its kind and verdict agree, and its wavelengths to `within` nm.
    """
    if "feature_kind" not in stars.column_names or (kind := stars.column("feature_kind")[row]) is None:
        return []
    alike, places = (
        (stars.column("feature_kind") == kind).fill_null(False).to_numpy(),
        stars.column("feature_wavelength"),
    )
    alike = alike & (stars.column("verdict") == stars.column("verdict")[row]).to_numpy()
    if places[row] is not None:
        alike = alike & (np.abs(places.to_numpy() - places[row]) <= within)
    sentences = []
    for name, words in _COLUMNS.items():
        if name in stars.column_names and (value := stars.column(name)[row]) is not None:
            same = (stars.column(name) == value).fill_null(False).to_numpy()
            here, elsewhere = int((alike & same).sum()), int((alike & ~same).sum())
            usual = (elsewhere + 1) / (int((~same).sum()) + 2)
            if here >= _FEWEST and bdtrc(here - 2, int(same.sum()) - 1, usual) < _BY_CHANCE:
                sentences.append(
                    f"This oddity follows the {name}: {here:,} of the {same.sum():,} stars {words} {value} "
                    f"have it, against {elsewhere:,} of the {(~same).sum():,} others."
                )
    return sentences
