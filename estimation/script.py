"""An experiment as a short Python script."""

import re
from pprint import pformat
from typing import Any

from . import link
from .errors import under
from .experiment import Experiment
from .method import Family

SCORES = """
result = estimation.run(experiment)
for outcome in result.outcomes:
    scores = outcome.scores
    print(outcome.label)
    for name, rmse in scores.rmse.items():
        print(f"  RMSE {name}:", rmse)
    print("  Share inside the band:", scores.inside.value)
    print("  NEES:", scores.nees.value)
    print("  NIS:", scores.nis.value)
    print("  Log-likelihood:", outcome.log_likelihood)
# result.frame() has the curves, and result.full_frame() also P, S and K.
"""


def script(experiment: Experiment, analysis: str = SCORES) -> str:
    """`analysis` is code that uses the name `experiment`. Its imports move to the top."""
    document = link.differences(experiment) | {"seed": experiment.seed}
    for key in ("format", "view"):
        document.pop(key, None)
    if experiment.view.sigmas != 1:  # the one key of the view that a score depends on
        document["view"] = {"sigmas": experiment.view.sigmas}
    if experiment.data and (experiment.data.upload or experiment.data.file):
        with under("data"):
            inline = experiment.data.inlined(
                experiment.model, experiment.folder, experiment.schedule.dt
            )
        document["data"] = inline
    arguments = "".join(_argument(key, value) for key, value in document.items())
    lines = analysis.strip().splitlines()
    imports = ["import estimation", *(line for line in lines if line.startswith("from "))]
    if re.search(r"\b(nan|inf)\b", arguments):
        imports.insert(0, "from math import inf, nan\n")
    own = any(filter.method.family is Family.OWN for filter in experiment.resolved_filters)
    parts = [
        '"""Reproduces an experiment made in FilterLab."""',
        "\n".join(imports),
        "# First register your own estimators, as you did for the dashboard.\n" * own
        + f"experiment = estimation.create(\n{arguments})",
        "\n".join(line for line in lines if not line.startswith("from ")).strip(),
    ]
    return "\n\n".join(parts) + "\n"


def _argument(key: str, value: Any) -> str:
    if key == "filters":
        value = [spec["method"] if len(spec) == 1 else spec for spec in value]
    start = f"    {key}="
    # Text stays on one line, however long: `pformat` would cut it into pieces.
    text = repr(value)
    if not isinstance(value, str):
        text = pformat(value, width=99 - len(start), compact=True, sort_dicts=False)
    return start + text.replace("\n", "\n" + " " * len(start)) + ",\n"
