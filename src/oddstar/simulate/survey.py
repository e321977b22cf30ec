"""A simulated Gaia RVS survey, made batch by batch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.surveys.gaia import rvs_origin
from oddstar.simulate import pipeline
from oddstar.simulate.absorbers import WAVELENGTH
from oddstar.simulate.blemishes import with_defects, with_rare_classes
from oddstar.simulate.catalog import draw_sightlines, publish
from oddstar.simulate.population import draw_population
from oddstar.simulate.sky import draw_places
from oddstar.simulate.synthesis import absorb_diffuse_band, stellar_flux
from oddstar.spectra.spectra import Spectra
from oddstar.threads import map_chunks, map_threads

MAX_STARS = 20_000_000
ORIGIN = rvs_origin(simulated=True)

_BATCH = 500
_STAR_STREAM, _NOISE_STREAM, _BLEMISH_STREAM = 0, 1, 2


@dataclass(frozen=True)
class Survey:
    """What to simulate. Each batch depends on these settings and its own number alone."""

    stars: int
    seed: int = 0
    min_snr: float = 50
    noise: bool = True
    defects: bool = False
    rare_classes: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.stars <= MAX_STARS:
            raise InputError(
                f"The number of stars must be between 1 and {MAX_STARS:,}, but is {self.stars:,}."
            )
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, but is {self.seed}.")
        if not 20 <= self.min_snr <= 500:
            raise InputError(f"The lowest S/N must be between 20 and 500, but is {self.min_snr:g}.")

    @property
    def batches(self) -> int:
        return -(-self.stars // _BATCH)

    def batch(self, index: int) -> Spectra:
        """The stars in one part of the sky, at most 500, in order of id."""
        rng = np.random.default_rng([self.seed, _STAR_STREAM, index])
        serial = np.arange(index * self.stars // self.batches, (index + 1) * self.stars // self.batches)
        places = draw_places(serial, index, self.batches, rng)
        stars = draw_population(serial, places.latitude, rng)
        seen = draw_sightlines(stars, places, self.min_snr, rng)
        columns = publish(stars, places, seen, self.min_snr, rng)

        flux = stellar_flux(stars, rng)
        absorb_diffuse_band(flux, seen.reddening, seen.velocity[0])
        pipeline.tilt(flux, stars, seen.reddening, rng)
        pipeline.normalize_like_gaia(flux, columns["rv_template_teff"], seen.grvs_mag, rng)
        error = pipeline.true_error(flux, columns["rvs_spec_sig_to_noise"])
        pipeline.blank_ends(flux, seen.velocity[0], rng)
        error[np.isnan(flux)] = np.nan
        clean = Spectra(places.source_id, WAVELENGTH.copy(), flux, error, columns, origin=ORIGIN)
        extra = np.random.default_rng([self.seed, _BLEMISH_STREAM, index])
        made = with_rare_classes(clean, extra) if self.rare_classes else clean
        made = pipeline.observe(made, rng) if self.noise else made
        return with_defects(made, extra) if self.defects else made


def simulate_batches(
    stars: int,
    seed: int = 0,
    *,
    min_snr: float = 50,
    noise: bool = True,
    defects: bool = False,
    rare_classes: bool = False,
) -> Iterator[Spectra]:
    """The stars of `simulate`, at most 500 at a time, in constant memory."""
    survey = Survey(stars, seed, min_snr, noise, defects, rare_classes)
    return map_threads(survey.batch, range(survey.batches))


def simulate(
    stars: int,
    seed: int = 0,
    *,
    min_snr: float = 50,
    noise: bool = True,
    defects: bool = False,
    rare_classes: bool = False,
) -> Spectra:
    """Simulate a Gaia RVS survey in memory (19 kB a star).

    Parameters
    ----------
    stars
        How many. They come in order of id, so the first rows are a patch of sky and not a fair sample.
    seed
        The same settings give the same survey, on any number of threads.
    min_snr
        Every star has at least this S/N. The default is the paper's cut; Gaia publishes down to 20.
    noise
        If False, the same stars come without noise, and `flux_error` is the standard deviation of the noise
        that `add_noise` would give them.
    defects
        Give a quarter of the stars a cosmic ray, sky residuals, a bad column, a ripple, a noisy end or a
        wrong velocity. The column ``true_defect`` says which.
    rare_classes
        Make 2% of the stars Ca II emitters, and 2% stars with five lines of their own.

    Returns
    -------
    Spectra
        2401 bins from 846 to 870 nm. `columns` is the catalog; its ``truth`` is ``"ordinary"`` or the kind
        of rare star.
    """
    batches = simulate_batches(
        stars, seed, min_snr=min_snr, noise=noise, defects=defects, rare_classes=rare_classes
    )
    flux, error = (np.empty((stars, len(WAVELENGTH)), np.float32) for _ in range(2))
    ids, catalogs, done = [], [], 0
    for batch in batches:
        rows = slice(done, done + len(batch))
        flux[rows], error[rows], done = batch.flux, batch.flux_error, rows.stop
        ids.append(batch.source_id)
        catalogs.append(batch.columns)
    columns = {name: np.concatenate([catalog[name] for catalog in catalogs]) for name in catalogs[0]}
    return Spectra(np.concatenate(ids), WAVELENGTH.copy(), flux, error, columns, origin=ORIGIN)


def add_noise(clean: Spectra, seed: int = 0) -> Spectra:
    """Give Gaia's correlated noise and scattering errors to spectra from ``simulate(..., noise=False)``.

    Change their flux first to plant features of your own. `clean` is left as it is.
    """
    if clean.flux_error is None or "combined_ccds" not in clean.columns:
        raise InputError("add_noise needs flux_error and the column combined_ccds, as `simulate` gives them.")
    flux, error = np.empty_like(clean.flux), np.empty_like(clean.flux_error)

    def observe(rows: slice) -> None:
        noisy = pipeline.observe(clean.take(rows), np.random.default_rng([seed, _NOISE_STREAM, rows.start]))
        flux[rows], error[rows] = noisy.flux, noisy.flux_error

    map_chunks(observe, len(clean), _BATCH)
    return replace(clean, flux=flux, flux_error=error)
