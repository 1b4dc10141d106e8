"""Where and when a camera says that it took a photo. What is absent or malformed is unknown."""

import math
from dataclasses import dataclass
from datetime import datetime

from PIL.ExifTags import GPS, IFD, Base
from PIL.Image import Exif

_EARTH_RADIUS_METRES = 6_371_009
_MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError)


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
    try:
        tags = exif.get_ifd(IFD.Exif)
        local = _text(tags.get(Base.DateTimeOriginal) or tags[Base.DateTimeDigitized]).replace(":", "-", 2)
        # An unknown zone is written as blanks around the colon.
        return datetime.fromisoformat(local + _text(tags.get(Base.OffsetTimeOriginal, "")).strip(" :"))
    except _MALFORMED:
        return None


def _degrees(parts: tuple[float, float, float]) -> float:
    degrees, minutes, seconds = map(float, parts)
    return degrees + minutes / 60 + seconds / 3600


def _text(value: object) -> str:
    return str(value).strip("\0 ").upper()
