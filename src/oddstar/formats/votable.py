"""VOTables."""

from collections.abc import Iterator
from dataclasses import replace

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles
from oddstar.formats.fits.bintable import in_batches
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Contents
from oddstar.tables.read import parse_votable


def read_votable(contents: Contents, options: ReadOptions) -> Iterator[Rows]:
    data = contents.whole()
    tables = list(parse_votable(data).iter_tables()) if b"VOTABLE" in data else []
    if not tables:
        raise InputError("it is XML, but holds no VOTable table. Is it an archive's error page?")
    with_flux = [
        t for t in tables if find_roles(tuple(f.name.lower() for f in t.fields), options.chosen).flux
    ]
    for table in with_flux or tables[:1]:
        names = [field.name.lower() for field in table.fields]
        units = {name: str(field.unit or "") for name, field in zip(names, table.fields, strict=True)}
        ucds = {name: field.ucd or "" for name, field in zip(names, table.fields, strict=True)}
        cards = {param.name.upper(): param.value for param in table.params}
        comments = [text for one in (table, *table.fields) if (text := one.description)]
        for rows in in_batches(table.array, names, options):
            yield replace(rows, units=units, ucds=ucds, cards=cards, comments=comments)
