"""Keep users' text from running as a formula when a CSV is opened in a spreadsheet."""

import re

# Spreadsheets skip leading blanks, and East Asian ones also accept the full-width signs.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def as_text(text: str) -> str:
    """With a leading apostrophe where a spreadsheet would calculate it. An id such as ``-12`` is harmless and kept."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
