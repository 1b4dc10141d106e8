"""Which optional libraries are installed, found out without the cost of importing them."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handoff_sdk.checks import Check

_MODULES = {"heic": ("pi_heif",), "judge": ("pydantic_ai",), "ocr": ("rapidocr", "onnxruntime", "rapidfuzz")}


def installed(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def install_command(*extras: str) -> str:
    return f'pip install "handoff-sdk[{",".join(extras)}]"'


def shortfall(checks: Iterable["Check"]) -> str | None:
    """What to install before these checks can be run, if anything."""
    missing = sorted({extra for check in checks for extra in check.needs() if not installed(extra)})
    if not missing:
        return None
    return (
        f"The packet's checks need the {' and '.join(missing)} extra. "
        f"Run {install_command(*missing)} here and wherever a sweeper runs."
    )
