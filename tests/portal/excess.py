"""Requests that the portal must refuse cheaply: a route and a body, by name."""

from oddstar.cuts import text as cuts
from oddstar.portal import limits

FRAME = {"x": [0, 1], "y": [0, 1], "width": 10, "height": 10}
PICTURE = {"x": {"column": "map_x"}, "y": {"column": "map_y"}, "frame": FRAME}
SERIES = {"name": "a", "color": "#000000", "cut": ""}
TOO_MUCH = {
    "length": ("table", {"where": "1" * (cuts.MAX_LENGTH + 1)}),
    "depth": ("table", {"where": "(" * 5000 + "snr > 1" + ")" * 5000}),
    "vertices": ("table", {"where": f"polygon(map_x, map_y{', 1, 2' * (cuts.MAX_VERTICES + 1)})"}),
    "ids": ("table", {"where": cuts.ids_cut(range(cuts.MAX_VALUES + 1))}),
    "image": ("picture", PICTURE | {"frame": FRAME | {"width": limits.PICTURE_SIDE + 1}}),
    "pixels": ("picture", PICTURE | {"frame": FRAME | {"width": 2000, "height": 2000}}),
    "flat frame": ("picture", PICTURE | {"frame": FRAME | {"x": [1, 1]}}),
    "rows": ("table", {"limit": limits.TABLE_ROWS + 1}),
    "series": ("stacks", {"series": [SERIES] * (limits.SERIES + 1)}),
    "searches": ("stacks", {"series": [SERIES | {"cut": "neighbors('1', 5) OR " * 30}] * 2}),
    "items": ("table", {"columns": [0] * (limits.BODY_ITEMS + 1)}),
    "labels": ("queue", {"labels": dict.fromkeys(map(str, range(limits.VISITOR_LABELS + 1)), 0)}),
    "model": ("figures/stacks", {"series": [SERIES], "model": {"name": "", "flux": [""] * 900_000}}),
    "gallery": ("gallery", {"ids": ["1"] * (limits.GALLERY_STARS + 1)}),
}
