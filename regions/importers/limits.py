"""The largest input that an import takes. Each is above what a real city needs, and is checked before the work."""

from regions.errors import UserError

MAX_REGIONS = 500_000
MAX_ROWS = 10_000_000
MAX_TABLE_BYTES = 2 * 10**9
MAX_RASTER_PIXELS = 200 * 10**9
MAX_BLOCK_PIXELS = 250 * 10**6
MAX_ZIP_FILES = 1_000_000
MAX_ZIP_BYTES = 100 * 10**9
MAX_ZIP_EXPANSION = 200
MAX_IMAGE_BYTES = 200 * 10**6


def check_limit(amount: float, limit: int, subject: str, unit: str, advice: str) -> None:
    if amount > limit:
        raise UserError(f"{subject} {amount:,.0f} {unit}, and the limit is {limit:,}. {advice}")
