"""Where and when a camera says that it took a photo. What is absent or malformed is unknown."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL.ExifTags import GPS, IFD, Base
from PIL.Image import Exif

_EARTH_RADIUS_METRES = 6_371_009
_MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError)
_DATE_TAGS = (
    (Base.DateTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.OffsetTimeDigitized),
)
#: The standard asks for colons in the date, and apps also write dashes, slashes and ISO 8601.
_MOMENT = re.compile(r"(\d{4})[-:/.](\d\d?)[-:/.](\d\d?)(?:[ T]+([\d:.]+) ?(Z|[-+][\d:]+)?)?")


@dataclass(frozen=True, repr=False)
class Position:
    lat: float
    lon: float
    #: How far out the camera says that it may be.
    error_metres: float = 0

    def metres_from(self, lat: float, lon: float) -> float:
        here, there, across = map(math.radians, (self.lat, lat, self.lon - lon))
        haversine = (
            math.sin((here - there) / 2) ** 2 + math.cos(here) * math.cos(there) * math.sin(across / 2) ** 2
        )
        return 2 * _EARTH_RADIUS_METRES * math.asin(min(1, math.sqrt(haversine)))


def position(exif: Exif) -> Position | None:
    try:
        gps = exif.get_ifd(IFD.GPSInfo)
        lat = _degrees(gps[GPS.GPSLatitude]) * {"N": 1, "S": -1}[_text(gps[GPS.GPSLatitudeRef])]
        lon = _degrees(gps[GPS.GPSLongitude]) * {"E": 1, "W": -1}[_text(gps[GPS.GPSLongitudeRef])]
        error_metres = float(gps.get(GPS.GPSHPositioningError, 0))
    except _MALFORMED:
        return None
    # A camera with no fix writes zeros, 0/0 (read as NaN), or the status "void".
    if not (abs(lat) <= 90 and abs(lon) <= 180) or lat == lon == 0 or gps.get(GPS.GPSStatus) == "V":
        return None
    return Position(lat, lon, error_metres if error_metres > 0 else 0)


def taken_at(exif: Exif) -> datetime | None:
    """Naive if the camera gave no zone. The `DateTime` tag is not used, since editors rewrite it."""
    for moment, zone in _DATE_TAGS:
        with suppress(*_MALFORMED):
            tags = exif.get_ifd(IFD.Exif)
            # An unknown zone is written as blanks around the colon.
            return _moment(
                _text(tags[moment]),
                _text(tags.get(zone) or tags.get(Base.OffsetTimeOriginal, "")).strip(" :"),
            )
    return None


def _moment(text: str, zone: str) -> datetime:
    if not (match := _MOMENT.fullmatch(text)):
        raise ValueError
    year, month, day, clock, own_zone = match.groups()
    # With no time of day, the latest is the kindest to the worker.
    return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock or '23:59:59'}{own_zone or zone}")


def _degrees(parts: tuple[float, float, float]) -> float:
    degrees, minutes, seconds = map(float, parts)
    return degrees + minutes / 60 + seconds / 3600


def _text(value: object) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return text.strip("\0 ").upper()
