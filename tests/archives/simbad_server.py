"""SIMBAD's TAP service on loopback, with the objects that a test puts in it.

::

    with SimbadServer() as simbad:
        simbad.add("V* R Leo", "Mi*", ids=["Gaia DR3 123"])
        for name, value in simbad.environment().items():
            monkeypatch.setenv(name, value)  # or pass settings=simbad.settings()
"""

import io
import json
import math
import re

from astropy.io import votable

from oddstar.archives.settings import ArchiveSettings
from tests.archives.servers import Reply, Server, add_table, new_database, run_adql

DESCRIPTIONS = {
    "*": "Star",
    "Mi*": "Mira Variable",
    "C*": "Carbon Star",
    "Be*": "Be Star",
    "Pl": "Extra-solar Planet",
}


def _distance(first, second):
    (ra1, dec1), (ra2, dec2) = (map(math.radians, json.loads(shape)[:2]) for shape in (first, second))
    haversine = (
        math.sin((dec2 - dec1) / 2) ** 2 + math.cos(dec1) * math.cos(dec2) * math.sin((ra2 - ra1) / 2) ** 2
    )
    return math.degrees(2 * math.asin(min(math.sqrt(haversine), 1)))


def _plain(name):
    """SIMBAD takes ``Vega`` for ``NAME Vega``, ``RR Lyr`` for ``V* RR Lyr`` and ``BD+8`` for ``BD +08``."""
    return re.sub(r"^(name|v?\*) |(?<=\+)0|\s", "", name.lower())


class SimbadServer(Server):
    """Serves the same objects at /main and /mirror. ``fail("/main", Reply(status=503))`` takes one down."""

    def __init__(self):
        super().__init__()
        self._objects, self._identifiers = [], []
        self._database = database = new_database("TAP_UPLOAD")
        for shape in ("POINT", "CIRCLE"):
            database.create_function(shape, -1, lambda frame, *numbers: json.dumps(numbers))
        database.create_function("DISTANCE", 2, _distance)
        database.create_function("CONTAINS", 2, lambda a, b: _distance(a, b) <= json.loads(b)[2])
        database.create_collation("resolved", lambda a, b: (_plain(a) > _plain(b)) - (_plain(a) < _plain(b)))
        database.execute("PRAGMA automatic_index = OFF")  # Its filter would pass over that rule.
        types = [{"otype": otype, "description": text} for otype, text in DESCRIPTIONS.items()]
        add_table(database, "otypedef", ["otype", "description", "label"], types)

    def add(
        self, main_id, otype="*", *, ids=(), ra=0.0, dec=-89.0, pmra=None, pmdec=None, sp_type=None, nbref=1
    ):
        """Add an object, at its J2000 position, known by `main_id` and `ids`."""
        oid = len(self._objects)
        self._objects.append(
            {
                "oid": oid,
                "main_id": main_id,
                "otype": otype,
                "sp_type": sp_type,
                "ra": ra,
                "dec": dec,
                "pmra": pmra,
                "pmdec": pmdec,
                "oidref": oid,
                "ids": "|".join([main_id, *ids]),
                "nbref": nbref,
            }
        )
        self._identifiers += [{"oidref": oid, "id": name} for name in (main_id, *ids)]

    def environment(self):
        """Variables that point every address at this server."""
        unused = dict.fromkeys(["ODDSTAR_BULK_URL", "ODDSTAR_DATALINK_URL", "ODDSTAR_TAP_URLS"], self.url)
        return {"ODDSTAR_SIMBAD_URLS": f"{self.url}/main,{self.url}/mirror", "ODDSTAR_PAUSE": "0", **unused}

    def settings(self):
        mirrors = (f"{self.url}/main", f"{self.url}/mirror")
        unused = {"bulk_url": self.url, "datalink_url": self.url, "tap_urls": (self.url,)}
        return ArchiveSettings(simbad_urls=mirrors, pause=0, attempts=2, **unused)

    def answer(self, request):
        if request.method == "GET":  # Someone has followed a link.
            return Reply(b"<html><body>A star</body></html>", headers={"Content-Type": "text/html"})
        if request.path not in ("/main/sync", "/mirror/sync"):
            return Reply(status=404)
        database = self._database
        add_table(
            database,
            "basic",
            ["oid", "main_id", "otype", "sp_type", "ra", "dec", "pmra", "pmdec", "nbref"],
            self._objects,
        )
        add_table(database, "ids", ["oidref", "ids"], self._objects)
        database.execute("DROP TABLE IF EXISTS ident")
        database.execute("CREATE TABLE ident (oidref, id COLLATE resolved)")
        database.executemany("INSERT INTO ident VALUES (:oidref, :id)", self._identifiers)
        if "UPLOAD" in request.form:
            name, part = request.form["UPLOAD"].split(",param:")
            upload = votable.parse_single_table(io.BytesIO(request.form[part].encode())).array
            rows = [dict(zip(upload.dtype.names, row, strict=True)) for row in upload.tolist()]
            add_table(database, f"TAP_UPLOAD.{name}", upload.dtype.names, rows)
        return run_adql(database, request.form)
