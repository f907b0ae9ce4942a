"""Read a position as people paste it from a map, a GPS or a table."""

import re

_NUMBER = r"[0-9]{1,3}(?:\.[0-9]+)?"
_ANGLE = rf"""([+-]?{_NUMBER})(?:\s*°(?:\s*({_NUMBER})\s*'(?:\s*({_NUMBER})\s*(?:"|''))?)?)?"""
_PLAIN = re.compile(rf"{_ANGLE}()[\s,;/]+{_ANGLE}()")
_LETTER_LAST = re.compile(rf"{_ANGLE}\s*([NSEW])[\s,;/]*{_ANGLE}\s*([NSEW])")
_LETTER_FIRST = re.compile(r"([NSEW])\s*([^NSEW,;/]+)[,;/]?\s*([NSEW])\s*([^NSEW]+)")
_DECIMAL_COMMAS = re.compile(r"(?<=[0-9]),(?=[0-9])")
_TYPOGRAPHY = str.maketrans("−–′’″”º，", "--''\"\"°,")


def _degrees(whole: str, minutes: str | None, seconds: str | None, letter: str) -> float:
    size = abs(float(whole)) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if whole.startswith("-") or letter in ("S", "W") else size


def read_positions(text: str) -> list[tuple[float, float]]:
    """Each ``(lon, lat)`` that the text can mean. Two bare numbers can be in either order; latitude first leads."""
    text = text.translate(_TYPOGRAPHY).upper().strip(" ()[]@")
    if "." not in text and len(_DECIMAL_COMMAS.findall(text)) == 2:
        text = _DECIMAL_COMMAS.sub(".", text)
    if lettered := _LETTER_FIRST.fullmatch(text):
        text = lettered.expand(r"\2\1 \4\3")
    found = _PLAIN.fullmatch(text) or _LETTER_LAST.fullmatch(text)
    if not found:
        return []
    first, second = _degrees(*found.groups()[:4]), _degrees(*found.groups()[4:])
    is_latitude = [letter in "NS" for letter in (found[4], found[8]) if letter]
    readings = []
    if is_latitude in ([], [True, False]):
        readings.append((second, first))
    if is_latitude in ([], [False, True]):
        readings.append((first, second))
    return [(lon, lat) for lon, lat in dict.fromkeys(readings) if abs(lon) <= 180 and abs(lat) <= 90]
