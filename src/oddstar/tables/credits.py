"""Acknowledgements that the owners of data ask for."""

GAIA_CREDIT = (
    "This work has made use of data from the European Space Agency (ESA) mission Gaia "
    "(https://www.cosmos.esa.int/gaia), processed by the Gaia Data Processing and Analysis Consortium "
    "(DPAC, https://www.cosmos.esa.int/web/gaia/dpac/consortium). Funding for the DPAC has been provided by "
    "national institutions, in particular the institutions participating in the Gaia Multilateral Agreement."
)
"""ESA's prescribed wording, which must be reproduced exactly."""

SIMBAD_CREDIT = (
    "This research has made use of the SIMBAD database, CDS, Strasbourg Astronomical Observatory, France "
    "(Wenger et al. 2000, A&AS 143, 9)."
)
