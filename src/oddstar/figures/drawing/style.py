"""The look that all figures share."""

from typing import Any

COLUMN_INCHES, PAGE_INCHES = 3.5, 7.2
DPI = 300
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's colors, which color-blind readers can tell apart."""
# As in the portal's light theme.
GRAY, DARK_GRAY, INK, ACCENT, WARM = "#a9b0bd", "#626b7e", "#1b2030", "#3556d4", "#d9620f"

FONT = "STIXGeneral"
POINTS, SMALL_POINTS = 9, 8

SETTINGS: dict[str, Any] = {
    "font.family": FONT,
    "mathtext.default": "regular",
    "mathtext.fontset": "stix",
    "pdf.compression": 1,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "text.color": INK,
}
"""Matplotlib's."""
