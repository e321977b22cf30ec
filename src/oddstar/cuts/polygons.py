"""Which points lie inside a lasso."""

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import kernel, read_only
from oddstar.threads import map_chunks

_BANDS = 256
_CHUNK = 1 << 18


def inside_polygon(
    x: NDArray[np.float64], y: NDArray[np.float64], vertices: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Test points against a polygon by the even-odd rule.

    Parameters
    ----------
    x, y : (n,); a point with a NaN is outside
    vertices : (m, 2); the last is joined to the first
    """
    inside = np.zeros(len(x), np.bool_)
    bottom, top = vertices[:, 1].min(), vertices[:, 1].max()
    if not top - bottom > 1e-300:
        return inside
    scale = _BANDS / (top - bottom)
    edges, starts = _edges_by_band(vertices, bottom, scale)
    box = np.array([vertices[:, 0].min(), vertices[:, 0].max(), bottom, top])
    x, y = read_only(x, np.float64), read_only(y, np.float64)
    map_chunks(lambda part: _cross(x[part], y[part], box, scale, edges, starts, inside[part]), len(x), _CHUNK)
    return inside


def _edges_by_band(
    vertices: NDArray[np.float64], bottom: float, scale: float
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """List the edges that reach each horizontal band, so that a point meets only a few of them.

    Returns rows of (low y, high y, x at low y, dx/dy), and where each band's rows start. Edges are taken
    upward whichever way they were drawn, so one that is traced twice cancels exactly.
    """
    ends = np.stack([vertices, np.roll(vertices, -1, axis=0)], axis=1)
    ends = ends[ends[:, 0, 1] != ends[:, 1, 1]]
    ends = np.where((ends[:, 0, 1] > ends[:, 1, 1])[:, None, None], ends[:, ::-1], ends)
    (x0, y0), (x1, y1) = ends.transpose(1, 2, 0)
    first, last = (((end - bottom) * scale).astype(np.int64) for end in (y0, y1))
    bands = np.arange(_BANDS + 1)[:, None]
    band, edge = np.nonzero((first <= bands) & (bands <= last))
    with np.errstate(over="ignore"):
        edges = np.stack([y0, y1, x0, (x1 - x0) / (y1 - y0)], axis=1)
    return edges[edge], np.searchsorted(band, np.arange(_BANDS + 2))


@kernel
def _cross(
    x: np.ndarray,
    y: np.ndarray,
    box: np.ndarray,
    scale: float,
    edges: np.ndarray,
    starts: np.ndarray,
    inside: np.ndarray,
) -> None:
    left, right, bottom, top = box[0], box[1], box[2], box[3]
    for point in range(len(x)):
        px, py = x[point], y[point]
        if (px >= left) & (px <= right) & (py >= bottom) & (py < top):
            band = int((py - bottom) * scale)
            odd = False
            for edge in range(starts[band], starts[band + 1]):
                crossing = edges[edge, 2] + (py - edges[edge, 0]) * edges[edge, 3]
                odd ^= (edges[edge, 0] <= py) & (py < edges[edge, 1]) & (px < crossing)
            inside[point] = odd
