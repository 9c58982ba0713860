"""Pages draw for a desk and a light screen. Here a figure is fitted to the one that it is on."""

from typing import Any

from ..shared.styles import in_the_dark
from ..shared.visit import Look

_COLOURED = ("color", "colorscale")  # how Plotly's keys for colours end
_THICKER = 1.35  # for a projector, beyond the scale of the type


def dressed(node: dict[str, Any], look: Look, parent: str = "") -> dict[str, Any]:
    """A copy of a figure, or of a part of one, with the look's colours and sizes."""
    if not look.dark and not look.presenting and look.scale == 1:
        return node
    return {key: _dressed(value, key, parent, look) for key, value in node.items()}


def _dressed(value: Any, key: str, parent: str, look: Look) -> Any:
    if isinstance(value, dict):
        return dressed(value, look, key)
    if key.endswith(_COLOURED):
        return _darkened(value) if look.dark else value
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [dressed(item, look, key) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if parent == "line" and key == "width":
        return value * look.scale * (_THICKER if look.presenting else 1)
    if key == "size" and parent.endswith(("font", "marker")):
        return value * look.scale
    return value * look.scale if parent == "margin" or key == "thickness" else value


def _darkened(colours: Any) -> Any:
    if isinstance(colours, list):
        return [_darkened(colour) for colour in colours]
    return in_the_dark(colours) if isinstance(colours, str) else colours
