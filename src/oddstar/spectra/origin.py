"""What is known of where spectra came from. It needs no NumPy, so that a manifest is quick to read."""

from dataclasses import dataclass
from typing import Literal

Normalization = Literal["none", "median", "continuum"]


@dataclass(frozen=True)
class Origin:
    """What a file's format says about the spectra in it."""

    survey: str = "arrays"
    """Name shown to users, such as ``"Gaia RVS"`` or ``"LAMOST"``."""
    gaia_rvs: bool = False
    """Gaia RVS spectra or a simulation of them: the paper's window and S/N cut are the defaults."""
    simulated: bool = False
    """Made by ``oddstar simulate``. Everything that shows them says so, and their ids link nowhere."""
    normalization: Normalization = "none"
    """What this format needs by default."""
    observed_frame: bool = False
    """Not yet shifted to the star's rest frame; the shift is in `Spectra.velocity`."""
    rest_frame: bool = False
    """Known to be in the star's rest frame already: never shifted, even on request."""
    resolving_power: float | None = None
    assumptions: tuple[str, ...] = ()
    """What the file could not tell, as sentences for ``oddstar info``."""
    credit: str = ""
    """The acknowledgement that the data's owners ask for."""
