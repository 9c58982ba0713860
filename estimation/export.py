"""A result as tables and as JSON. Their columns and keys are a public contract."""

from __future__ import annotations

import math
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from .compiler import Array
from .tracks import seen_by

if TYPE_CHECKING:
    import pandas as pd

    from .result import Outcome, Result


def _stacked(tables: list[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd  # slow to import, and most runs never need it

    return pd.concat([pd.DataFrame(table) for table in tables], ignore_index=True)


def frame(result: Result) -> pd.DataFrame:
    t = result.sample.timeline.t

    def table(outcome: Outcome) -> dict[str, Any]:
        states = outcome.track.filter.model.equations.states
        values = {
            column: np.stack([getattr(outcome.series[s], column)[0] for s in states], 1).ravel()
            for column in ("truth", "estimate", "sigma")
        }
        names = np.tile(np.array(states, dtype=object), len(t))
        return {"filter": outcome.label, "t": np.repeat(t, len(states)), "state": names, **values}

    return _stacked([table(outcome) for outcome in result.outcomes])


def full_frame(result: Result) -> pd.DataFrame:
    sample = result.sample
    gated = any(outcome.track.filter.gating.gate for outcome in result.outcomes)

    def table(outcome: Outcome) -> dict[str, Any]:
        record, equations = outcome.track.record, outcome.track.filter.model.equations
        assert record.details is not None
        x_prior, P_prior, residual, S, K = (values[0] for values in record.details)
        xs, ys = equations.states, equations.measurements
        y = seen_by(outcome.track.filter, sample)[0]
        blank = np.where(np.isnan(y), np.nan, 0.0)  # a missing component has no residual, S or K
        parts: list[tuple[str, Array, tuple[tuple[str, ...], ...]]] = [
            ("y", y, (ys,)),
            ("truth", np.stack([outcome.series[name].truth[0] for name in xs], axis=1), (xs,)),
            ("x_prior", x_prior, (xs,)),
            ("P_prior", P_prior, (xs, xs)),
            ("residual", residual + blank, (ys,)),
            ("S", S + blank[:, None] + blank[..., None], (ys, ys)),
            ("K", K + blank[:, None], (xs, ys)),
            ("x", record.x[0], (xs,)),
            ("P", record.P[0], (xs, xs)),
        ]
        columns = {"filter": outcome.label, "t": sample.timeline.t}
        for symbol, values, axes in parts:
            for names, column in zip(product(*axes), values.reshape(len(y), -1).T, strict=True):
                columns[f"{symbol}[{':'.join(names)}]"] = column
        columns["log_likelihood"] = record.log_likelihood[0]
        return columns | ({"rejected": outcome.rejected.astype(int)} if gated else {})

    return _stacked([table(outcome) for outcome in result.outcomes])


def to_csv(table: pd.DataFrame) -> str:
    """Full precision. A label that a spreadsheet would run as a formula gets a leading quote."""
    labels = {label: as_text(label) for label in table["filter"].unique()}
    return table.assign(filter=table["filter"].map(labels)).to_csv(index=False, lineterminator="\n")


def as_text(cell: str) -> str:
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def summary(result: Result) -> dict[str, Any]:
    def entry(outcome: Outcome) -> dict[str, Any]:
        scores, filter = outcome.scores, outcome.track.filter
        rmse = {name: _finite(scores.rmse[name]) for name in filter.model.equations.states}
        gate = {"rejected": int(outcome.rejected.sum()), "locked_out": bool(outcome.lock_out)}
        return {
            "label": filter.label,
            "method": filter.method.id,
            "log_likelihood": _finite(outcome.log_likelihood),
            "rmse": None if result.sample.truth is None else rmse,
            "anees": _finite(scores.nees.value),
            "anis": _finite(scores.nis.value),
            "failed_runs": int(scores.failed_runs),
            **(gate if filter.gating.gate else {}),
        }

    return {"filters": [entry(outcome) for outcome in result.outcomes]}


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
