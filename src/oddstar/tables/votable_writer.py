"""Writing a VOTable."""

import re
from typing import BinaryIO
from xml.sax.saxutils import escape, quoteattr

import polars as pl

from oddstar.tables.columns import Header
from oddstar.tables.units import described

_VOTABLE_TYPES = {pl.Boolean: "boolean", pl.Int64: "long", pl.Float32: "float", pl.Float64: "double"}
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


def write_votable(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    """Written here because Astropy's writer converts cell by cell."""
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">',
        '<RESOURCE type="results">',
        "<TABLE>",
        *(_xml_tag("PARAM", name=k, datatype="unicodeChar", arraysize="*", value=v) for k, v in meta.items()),
        *(_votable_field(column, units.get(column.name)) for column in table),
        "<DATA><TABLEDATA>\n",
    ]
    file.write("\n".join(lines).encode())
    for rows in table.iter_slices(50_000):
        cells = pl.DataFrame([_votable_cells(column) for column in rows])
        row = pl.lit("<TR><TD>") + pl.concat_str(pl.all(), separator="</TD><TD>") + pl.lit("</TD></TR>")
        cells.select(row).write_csv(file, include_header=False, quote_style="never")
    file.write(b"</TABLEDATA></DATA>\n</TABLE>\n</RESOURCE>\n</VOTABLE>\n")


def _xml_tag(tag: str, **attributes: str | None) -> str:
    pairs = (f"{key}={quoteattr(value)}" for key, value in attributes.items() if value is not None)
    return re.sub(_NOT_XML, "\ufffd", f"<{tag} {' '.join(pairs)}/>")


def _votable_field(column: pl.Series, unit: str | None) -> str:
    # TOPCAT and Aladin find a table's positions by these.
    ucd = {"source_id": "meta.id;meta.main", "ra": "pos.eq.ra;meta.main", "dec": "pos.eq.dec;meta.main"}
    text = column.dtype == pl.String
    about = described(unit, "vounit")
    field = _xml_tag(
        "FIELD",
        name=column.name,
        datatype="unicodeChar" if text else _VOTABLE_TYPES[type(column.dtype)],
        arraysize="*" if text else None,
        unit=about.get("unit"),
        ucd=ucd.get(column.name),
    )
    if "description" not in about:
        return field
    words = re.sub(_NOT_XML, "\ufffd", escape(about["description"]))
    return f"{field.removesuffix('/>')}><DESCRIPTION>{words}</DESCRIPTION></FIELD>"


def _votable_cells(column: pl.Series) -> pl.Series:
    cells = column.cast(pl.String)
    if column.dtype == pl.String:
        cells = cells.str.replace_all(_NOT_XML, "\ufffd").str.replace_many(_XML_ESCAPES)
    elif column.dtype.is_float() and column.is_infinite().any():
        cells = cells.replace({"inf": "+Inf", "-inf": "-Inf"})
    return cells.fill_null("")
