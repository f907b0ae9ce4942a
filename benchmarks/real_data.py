"""Find the real data sets, which are not part of the project."""

import os
from pathlib import Path


def real_data(name: str) -> Path:
    """The folder of one data set, such as ``seattle``, under ``URBANPORTAL_DATA``."""
    root = os.environ.get("URBANPORTAL_DATA")
    if not root or not (Path(root) / name).is_dir():
        raise SystemExit(f"Set URBANPORTAL_DATA to a folder that holds {name}/.")
    return Path(root) / name
