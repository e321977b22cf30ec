"""Gaia's bulk files, DataLink and TAP on loopback, with invented stars."""

import gzip
import hashlib
import io
import re
import zipfile
from functools import cache

import numpy as np

from oddstar.archives.settings import ArchiveSettings
from tests.archives.servers import Reply, Server, add_table, error_page, new_database, query_error, run_adql

SOURCE_COLUMNS = """source_id designation ref_epoch has_rvs random_index non_single_star rv_method_used
rv_nb_transits ra dec l b parallax parallax_error pmra pmdec rv_expected_sig_to_noise rvs_spec_sig_to_noise
rv_template_teff phot_g_mean_mag bp_rp grvs_mag ruwe parallax_over_error radial_velocity radial_velocity_error
vbroad teff_gspphot logg_gspphot mh_gspphot distance_gspphot ag_gspphot ebpminrp_gspphot phot_variable_flag"""
PARAMETER_COLUMNS = """source_id teff_gspspec logg_gspspec mh_gspspec alphafe_gspspec flags_gspspec
dibew_gspspec spectraltype_esphs mg_gspphot"""
FLAGS = "0" * 40 + "1"

_BULK_HEADER = """# %ECSV 1.0
# ---
# delimiter: ','
# datatype:
# - {name: source_id, datatype: int64}
# - {name: solution_id, datatype: int64}
# - {name: ra, datatype: float64, unit: deg}
# - {name: dec, datatype: float64, unit: deg}
# - {name: flux, datatype: string, subtype: 'float32[null]'}
# - {name: flux_error, datatype: string, subtype: 'float32[null]'}
# - {name: combined_transits, datatype: int32}
# - {name: combined_ccds, datatype: int32}
# - {name: deblended_ccds, datatype: int32}
source_id,solution_id,ra,dec,flux,flux_error,combined_transits,combined_ccds,deblended_ccds
"""


@cache
def flux_text(source_id):
    noise = np.random.default_rng(source_id).normal(1, 0.01, 2401)
    return [f"{value:.3f}" for value in noise]


@cache
def bulk_file(ids):
    errors = ",".join(["1.0E-2"] * 2401)
    rows = (
        f'{i},5950420259779346465,10.0,20.0,"[{",".join(flux_text(i))}]","[{errors}]",30,83,11\n' for i in ids
    )
    return gzip.compress((_BULK_HEADER + "".join(rows)).encode(), 1, mtime=0)


@cache
def datalink_file(source_id, bins):
    header = _BULK_HEADER.splitlines(keepends=True)[-1].replace("dec,", "dec,wavelength,")
    rows = (
        f"{source_id},5950420259779346465,10.0,20.0,{846 + index / 100:.2f},{flux},0.01,30,83,11\n"
        for index, flux in enumerate(flux_text(source_id)[:bins])
    )
    return (header + "".join(rows)).encode()


class GaiaServer(Server):
    """`ids` have spectra; the id after each is a star without one. TAP is at /esa and at /mirror."""

    def __init__(self, files=20, stars_per_file=3):
        super().__init__()
        self.id_limit = 50
        self.row_cap = 50_000
        self.widest_range = 2**63
        self.structures = ["DATAMODEL_STANDARD", "DATAMODEL_GAIA"]
        self.datalink_bins = 10
        self.products = [("Gaia DR3", "RVS")]
        self.ids_by_file = {}
        step = 786432 // files
        for first in range(0, files * step, step):
            pixels = np.linspace(first, first + step - 1, stars_per_file).astype(int).tolist()
            name = f"RvsMeanSpectrum_{first:06}-{first + step - 1:06}.csv.gz"
            self.ids_by_file[name] = tuple((pixel << 43) + 2**40 + 129 for pixel in pixels)
        self.ids = [source_id for ids in self.ids_by_file.values() for source_id in ids]
        self.files = {name: bulk_file(ids) for name, ids in self.ids_by_file.items()}
        lines = [f"{hashlib.md5(data).hexdigest()}  {name}" for name, data in self.files.items()]
        self.listing = "\n".join([*lines, f"{'0' * 32}  _MD5SUM.txt"])
        self.database = new_database("gaiadr3", "gaiadr4", "TAP_SCHEMA")
        stars = [self._star(i, "true") for i in self.ids] + [self._star(i + 1, "false") for i in self.ids]
        add_table(self.database, "gaiadr3.gaia_source", SOURCE_COLUMNS.split(), stars[::-1])
        parameters = [{"source_id": i, "teff_gspspec": 4800.5, "flags_gspspec": FLAGS} for i in self.ids[::2]]
        add_table(self.database, "gaiadr3.astrophysical_parameters", PARAMETER_COLUMNS.split(), parameters)

    def add_stars(self, *ids):
        """Stars that DataLink and TAP know, and no bulk file holds."""
        self.ids += ids
        insert = "INSERT INTO gaiadr3.gaia_source (source_id, rv_expected_sig_to_noise) VALUES (?, 100)"
        self.database.executemany(insert, [[source_id] for source_id in ids])

    def publish_dr4(self):
        """Serve the same numbers as DR4, with the columns where ESA's draft data model has them."""
        self.products.append(("Gaia DR4", "MEAN_SPECTRUM_RVS"))
        tables = {
            "gaia_source": {"ra": 11.0, "dec": 21.0, "ref_epoch": 2017.5, "vbroad": 9.5, "teff": 5000},
            "all_source_rvs": {"rv_expected_sig_to_noise": 70, "rv_single_method_used": 2},
            "ap_xp": {"teff_gspphot": 5100, "absmag_g_gspphot": 4.5},
        }
        for name, values in tables.items():
            rows = [{"source_id": source_id, **values} for source_id in self.ids]
            add_table(self.database, f"gaiadr4.{name}", list(rows[0]), rows)

    @staticmethod
    def _star(source_id, has_rvs):
        return {
            "source_id": source_id,
            "designation": f"Gaia DR3 {source_id}",
            "has_rvs": has_rvs,
            "ref_epoch": 2016.0,
            "ra": 10.0,
            "dec": 20.0,
            "rv_expected_sig_to_noise": 60 + source_id % 97,
            "rv_method_used": 1,
        }

    def environment(self):
        """Variables that point every address at this server."""
        return {
            "ODDSTAR_GAIA_RELEASE": "DR3",
            "ODDSTAR_BULK_URL": f"{self.url}/g{{release}}/rvs/",
            "ODDSTAR_DATALINK_URL": f"{self.url}/data",
            "ODDSTAR_TAP_URLS": f"{self.url}/esa,{self.url}/mirror",
            "ODDSTAR_SIMBAD_URLS": f"{self.url}/none",
            "ODDSTAR_PAUSE": "0",
            "ODDSTAR_ATTEMPTS": "3",
        }

    def settings(self, **changes):
        addresses = {
            "bulk_url": f"{self.url}/g{{release}}/rvs/",
            "datalink_url": f"{self.url}/data",
            "tap_urls": (f"{self.url}/esa", f"{self.url}/mirror"),
            "simbad_urls": (f"{self.url}/none",),
        }
        return ArchiveSettings(**{"release": "DR3", "pause": 0, "attempts": 3, **addresses, **changes})

    def answer(self, request):
        if request.path in ("/esa/sync", "/mirror/sync"):
            return self._tap(request.form)
        if request.path == "/data":
            return self._datalink(request.form)
        name = request.path.removeprefix("/gdr3/rvs/")
        if name == "_MD5SUM.txt":
            return Reply(self.listing.encode())
        if name not in self.files:
            return Reply(b"<html><body>Not found</body></html>", 404)
        data = self.files[name]
        if "Range" not in request.headers:
            return Reply(data)
        start = int(re.fullmatch(r"bytes=(\d+)-", request.headers["Range"])[1])
        if start >= len(data):
            return Reply(status=416)
        return Reply(data[start:], 206, {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"})

    def _tap(self, form):
        if "TAP_SCHEMA" in form["QUERY"]:
            listed = [
                {"table_name": f"{schema}.{table}", "column_name": column[1].replace("dec", '"dec"')}
                for schema in ("gaiadr3", "gaiadr4")
                for (table,) in self.database.execute(f"SELECT name FROM {schema}.sqlite_master").fetchall()
                for column in self.database.execute(f"PRAGMA {schema}.table_info({table})").fetchall()
            ]
            add_table(self.database, "TAP_SCHEMA.columns", ["table_name", "column_name"], listed)
            return run_adql(self.database, form)
        low, high = re.search(r">= (\d+) AND g.source_id < (\d+)", form["QUERY"]).groups()
        if int(high) - int(low) > self.widest_range:
            return query_error("Maximum execution time (60 s) reached. Job aborted.", 500)
        return run_adql(self.database, form, self.row_cap)

    def _datalink(self, form):
        ids = [int(text.removeprefix("Gaia DR3 ")) for text in form["ID"].split(",")]
        if form["DATA_STRUCTURE"] not in self.structures:
            old = form["DATA_STRUCTURE"] in ("INDIVIDUAL", "RAW", "COMBINED")
            return error_page(
                "This data structure has been deprecated" if old else "Invalid Data Structure parameter"
            )
        if len(ids) > self.id_limit:
            return error_page(
                f"Maximum number of Source Ids reached (max: {self.id_limit}, found: {len(ids)})"
            )
        if (form.get("RELEASE"), form["RETRIEVAL_TYPE"]) not in self.products or form["FORMAT"] != "csv":
            return error_page(f"No services found for {form.get('RELEASE')}, {form['RETRIEVAL_TYPE']}")
        found = [source_id for source_id in ids if source_id in self.ids]
        if not found:
            return Reply()
        if len(found) == 1 and form.get("USE_ZIP_ALWAYS") != "true":
            return Reply(datalink_file(found[0], self.datalink_bins))
        pattern = "RVS-Gaia DR3 {}.csv" if form["DATA_STRUCTURE"] == "INDIVIDUAL" else "RVS_Gaia_DR3_{}.csv"
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as files:
            for source_id in found:
                files.writestr(pattern.format(source_id), datalink_file(source_id, self.datalink_bins))
        return Reply(out.getvalue())
