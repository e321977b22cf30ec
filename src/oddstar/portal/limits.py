"""What one request may ask for. Past these the portal answers at once with a 4xx.

The limits on cuts (length, depth, vertices and listed ids) are in `oddstar.cuts.text`.
"""

BODY_BYTES = 16_000_000
"""Room for a high-resolution model spectrum, or for several series of pasted ids."""
MODEL_BYTES = 11_900_000
"""The largest file that fits in a body, as base64."""
BODY_ITEMS = 1_000_000
"""Commas and opening brackets in a body. Parsed, a body of tiny items takes 25 times its size."""
PICTURE_SIDE = 2560
PICTURE_PIXELS = 2_500_000
LARGEST_VALUE = 1e100
"""On an axis. Larger values are fill values, and would overflow."""
SERIES = 32
"""Sets of stars in one plot."""
TABLE_ROWS = 200
GALLERY_STARS = 24
MUTUAL_STARS = 20
VISITOR_LABELS = 20_000
VISITOR_EXPORT_STARS = 200_000
STACK_STARS = 30_000
"""A larger selection is stacked from a random sample of this size, and the page says so."""
REQUESTS_RUNNING = 12
HEAVY_RUNNING = 2
HEAVY_WAITING = 40
