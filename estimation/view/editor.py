"""The keys of `[view]` that belong to a typed model."""

from typing import Any, Literal

from ..section import Section


class Editor(Section):
    form: Literal["equations", "matrices", "toml"] = "equations"
    whose: Literal["world", "filters"] = "world"


class Typed(Section):
    """Numbers as they were typed, before any slider. Sliders centre on them; Reset returns them."""

    model: dict[str, Any] = {}
    assumed: dict[str, Any] = {}
    schedule: dict[str, Any] = {}
