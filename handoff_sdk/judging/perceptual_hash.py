"""A perceptual hash that finds copies of a picture, and tells them from a second shot of the same scene.

The usual 64-bit hashes are built to call two shots of one shop the same. This one is a tiny blurred
copy, compared cell by cell: resizing and recompression barely move it, and moving the camera does.
"""

from dataclasses import dataclass, field
from typing import Self

from PIL import Image, ImageChops

_LIGHT, _COLOUR = (32, 32), (4, 4)
_LIGHT_BYTES = _LIGHT[0] * _LIGHT[1]
# Between copies, in levels out of 255.
_MAX_CELL_DRIFT = 12
_MAX_MEAN_DRIFT = 2
_MAX_TONE_DRIFT = 3
_DETAIL = (128, 128)
_MAX_DETAIL_DRIFT = 16


@dataclass(frozen=True)
class PerceptualHash:
    cells: bytes = field(repr=False)

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        small = image.resize(_LIGHT, Image.Resampling.BILINEAR)
        return cls(small.convert("L").tobytes() + small.resize(_COLOUR, Image.Resampling.BOX).tobytes())

    @property
    def tones(self) -> list[int]:
        """The brightness of each quarter, sorted so that turning the picture changes nothing."""
        return sorted(self._light().resize((2, 2), Image.Resampling.BOX).tobytes())

    @property
    def tone_ranges(self) -> list[tuple[int, int]]:
        """Where the tones of every copy lie, so that an index can narrow the search and miss none."""
        return [(tone - _MAX_TONE_DRIFT, tone + _MAX_TONE_DRIFT) for tone in self.tones]

    def is_copy_of(self, other: Self) -> bool:
        if any(abs(a - b) > _MAX_TONE_DRIFT for a, b in zip(self.tones, other.tones, strict=True)):
            return False
        # Stripping a photo's metadata can leave it on its side.
        return any(
            _alike(self._light().rotate(angle), other._light())
            and max(_difference(self._colour().rotate(angle), other._colour())) <= _MAX_CELL_DRIFT
            for angle in (0, 90, 180, 270)
        )

    def _light(self) -> Image.Image:
        return Image.frombytes("L", _LIGHT, self.cells[:_LIGHT_BYTES])

    def _colour(self) -> Image.Image:
        return Image.frombytes("RGB", _COLOUR, self.cells[_LIGHT_BYTES:])


@dataclass(frozen=True)
class Detail:
    """Fine enough to tell apart two screenshots that differ only in their words, and too large to store."""

    cells: bytes = field(repr=False)

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        return cls(image.convert("L").resize(_DETAIL, Image.Resampling.BILINEAR).tobytes())

    def image(self) -> Image.Image:
        return Image.frombytes("L", _DETAIL, self.cells)

    def matches(self, other: Self) -> bool:
        return any(
            max(_difference(self.image().rotate(angle), other.image())) <= _MAX_DETAIL_DRIFT
            for angle in (0, 90, 180, 270)
        )


def _alike(one: Image.Image, other: Image.Image) -> bool:
    drift = _difference(one, other)
    return max(drift) <= _MAX_CELL_DRIFT and sum(drift) <= _MAX_MEAN_DRIFT * len(drift)


def _difference(one: Image.Image, other: Image.Image) -> bytes:
    return ImageChops.difference(one, other).tobytes()
