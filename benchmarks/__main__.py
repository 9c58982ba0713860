"""`python -m benchmarks [NAME ...]` runs benchmarks and rewrites their parts of docs/speed.md."""

import importlib
import os
import pkgutil
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

from .timing import Timing

PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
_INTRODUCTION = """# Speed

`python -m benchmarks` writes this page, after `pip install -e ".[benchmark]"`; give names to run
only those parts. A ratio is the reference's time over ours, with the two taking turns in
one run.
"""


def _seconds(value: float | None) -> str:
    if value is None:
        return ""
    return f"{float(f'{value * 1e3:.3g}'):g} ms" if value < 1 else f"{value:.3g} s"


def _row(timing: Timing) -> str:
    target = f"within {_seconds(timing.within)}" if timing.within else ""
    target = f"{timing.at_least:.3g}×" if timing.at_least else target
    verdict = {True: ": met", False: ": **missed**", None: ""}[timing.met]
    cells = [
        timing.what,
        _seconds(timing.seconds),
        f"{timing.reference} {_seconds(timing.reference_seconds)}".strip(),
        f"{timing.ratio:.3g}×" if timing.ratio else "",
        target + verdict,
        timing.note,
    ]
    return "| " + " | ".join(cells) + " |"


def section(name: str) -> str:
    module = importlib.import_module(f"benchmarks.{name}")
    if not hasattr(module, "measure"):
        return ""
    rows = "\n".join(map(_row, module.measure()))
    machine = f"{os.cpu_count()} cores ({get_host_cpu_name()}), Python {platform.python_version()}"
    head = "| What | FilterLab | Reference | Ratio | Target | Note |\n|---|--:|--:|--:|---|---|"
    return f"## {name}\n\n{module.__doc__.strip()} Measured on {machine}.\n\n{head}\n{rows}\n"


def main(names: list[str]) -> None:
    known = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name[0] != "_"]
    for name in names or known:
        # A process for each, so that none finds what another compiled.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            text = pool.submit(
                importlib.import_module("benchmarks.__main__").section, name
            ).result()
        print(text, flush=True)
        old = re.split(r"(?m)^(?=## )", PAGE.read_text("utf-8"))[1:] if PAGE.exists() else []
        parts = {part.split()[1]: part.strip() + "\n" for part in old} | {name: text}
        kept = [parts[name] for name in known if parts.get(name)]
        PAGE.write_text("\n".join([_INTRODUCTION, *kept]), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
