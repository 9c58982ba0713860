"""The `[view.study]` section: how the Monte Carlo page shows a study."""

from typing import Literal

from ..section import Name, Section


class StudyView(Section):
    plot: Literal["rms", "bias", "percentiles", "consistency", "ranking"] = "rms"
    rank: Name | None = None  # the state or output that filters are ranked by; by default the first
