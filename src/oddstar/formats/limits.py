"""How large the files that hold spectra may be. Each limit is far above real use."""

from oddstar.errors import InputError

MAX_BINS = 500_000
MAX_LINE_BYTES = 32 * 2**20
MAX_WHOLE_BYTES = 2**30
"""For files that cannot be read a block at a time, unpacked."""
MAX_PACKING = 100
"""How many times its own size a file may unpack to. Real spectra reach about 10."""
_ALWAYS_UNPACKED = 256 * 2**20


def check_bins(bins: int) -> None:
    if bins > MAX_BINS:
        raise InputError(f"a spectrum has more than {MAX_BINS:,} bins, the limit. Cut or rebin it.")
    if bins < 2:
        raise InputError(f"a spectrum needs at least 2 bins, but one here has {bins}.")


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, MAX_PACKING * packed):
        raise InputError(
            f"it unpacks to more than {MAX_PACKING} times its size, the limit. "
            "If it is sound, unpack it first."
        )


def check_whole(size: int) -> None:
    if size > MAX_WHOLE_BYTES:
        raise InputError(
            f"it holds more than {MAX_WHOLE_BYTES / 2**30:g} GiB, the limit for a file that must be read "
            "in one piece. Split it, or save it as .npz, Parquet or plain FITS with one row per star."
        )


def batch_stars(bins: int) -> int:
    """How many stars are read at a time. Larger batches are slower, as their memory is not reused."""
    return max(1, min(4096, 2**21 // max(bins, 1)))
