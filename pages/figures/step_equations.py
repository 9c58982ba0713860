"""The Step page's equations, with the step's numbers in them.

Typesetting is too slow for every step. So symbols and formulas are set once, while the numbers,
and the sign that shows a formula at all, are live text.
"""

from string import Template
from typing import Any, NamedTuple

import numpy as np
from dash import html

from estimation.analysis.step import Step
from estimation.analysis.walk import Walk
from estimation.compiler import Array
from estimation.method import Family

from ..shared.controls import aria, live
from ..shared.notes import markdown
from ..shared.visit import Region
from ..shared.words import exact

NOTATIONS = {"modern": "Modern", "jazwinski": "Jazwinski", "gelb": "Gelb"}
_SYMBOLS = {  # in that order
    "xl": (r"\hat x_{k-1}", r"\hat x(k{-}1|k{-}1)", r"\hat x_{k-1}(+)"),
    "Pl": ("P_{k-1}", "P(k{-}1|k{-}1)", "P_{k-1}(+)"),
    "Phi": (r"\Phi", r"\Phi", r"\Phi_{k-1}"),
    "Q": ("Q_d", r"\Gamma Q\Gamma^T", "Q_{k-1}"),
    "xp": (r"\hat x_k^-", r"\hat x(k|k{-}1)", r"\hat x_k(-)"),
    "Pp": ("P_k^-", "P(k|k{-}1)", "P_k(-)"),
    "y": ("y_k", "y_k", "z_k"),
    "H": ("H", "M", "H_k"),
    "R": ("R", "R", "R_k"),
    "r": ("r_k", "r(k|k{-}1)", r"\nu_k"),
    "S": ("S", "Y", "S_k"),
    "K": ("K", "K", "K_k"),
    "x": (r"\hat x_k", r"\hat x(k|k)", r"\hat x_k(+)"),
    "P": ("P_k", "P(k|k)", "P_k(+)"),
    "xs": (r"\hat x_k^s", r"\hat x(k|N)", r"\hat x_{k|N}"),
    "Ps": ("P_k^s", "P(k|N)", "P_{k|N}"),
    "bar": (r"\bar x",) * 3,
    "eta": (r"\eta",) * 3,
}
_MOST_STATES, _MOST_MEASUREMENTS = 6, 6  # beyond which a matrix is shown in part


class Formula(NamedTuple):
    latex: str
    check: str = ""  # of `step.EQUATIONS`; without one, it is how the method defines the value


Formulas = dict[str, list[Formula]]  # by symbol; the first that holds is shown
_LINEAR_UPDATE: Formulas = {
    "x": [Formula("$xp + $K $r", "mean")],
    "P": [Formula("$Pp - $K $S $K^T", "covariance")],
}
_TANGENT: Formulas = {
    "xp": [Formula(r"\varphi($xl)", "flow")],
    "Pp": [Formula("$Phi $Pl $Phi^T + $Q", "propagation")],
    "r": [Formula("$y - h($xp)", "residual")],
    "S": [Formula("$H $Pp $H^T + $R", "S")],
    "K": [Formula("$Pp $H^T $S^{-1}", "K")],
    "x": _LINEAR_UPDATE["x"],
    "P": [*_LINEAR_UPDATE["P"], Formula("(I - $K $H) $Pp (I - $K $H)^T + $K $R $K^T", "joseph")],
}
_MOMENTS: Formulas = {
    "r": [Formula(r"$y - \operatorname{mean} h(x)")],
    "S": [Formula(r"\operatorname{cov} h(x) + $R")],
    "K": [Formula(r"\operatorname{cov}(x, h)\, $S^{-1}")],
}
_BAYES: Formulas = {
    "x": [Formula(r"\int x\, p(x)\, dx")],
    "P": [Formula(r"\int (x - $x)(x - $x)^T p(x)\, dx")],
}
_OWN: dict[str, Formulas] = {
    **dict.fromkeys(("ukf", "ckf", "ghkf", "urts", "enkf"), _MOMENTS | _LINEAR_UPDATE),
    **dict.fromkeys(("exact", "gaussian"), _MOMENTS | _BAYES),
    "pf": _MOMENTS
    | {
        "x": [Formula(r"\sum W_i x_i")],
        "P": [Formula(r"\sum W_i (x_i - $x)(x_i - $x)^T")],
    },
    "second-order": _TANGENT
    | {"r": [Formula(r"$y - h($xp) - \tfrac12\operatorname{tr}(h'' $Pp)")]},
}
_AVERAGE_R = ("ghkf", "pf", "exact", "gaussian")
_NO_GAIN = "S and K are for comparison: this update is Bayes' rule, p(x) ∝ p(y | x) p⁻(x)."
_REMARKS = {
    **dict.fromkeys(("exact", "gaussian", "pf"), _NO_GAIN),
    **dict.fromkeys(("ukf", "ckf", "ghkf"), "Means and covariances are sums over the points."),
    "enkf": "Means and covariances are the ensemble's.",
    "ifs": "Each pass also predicts anew, so the last starts from another prior than this.",
}
_SMOOTHED = (
    "The prior, residual, S and K are the forward pass's. The estimate also uses later data."
)
_DEPARTS = "A value without a formula does not follow Kalman's: see the method's card below."


def _point(walk: Walk) -> str:
    """The symbol of the point where h is linearised, if that is not the prior mean."""
    if walk.reference is not None or walk.job.model.anchor is not None:
        return "bar"
    return "eta" if walk.job.method.id in ("iekf", "ifs") else ""


def formulas(walk: Walk) -> Formulas:
    found, point = dict(_OWN.get(walk.job.method.id, _TANGENT)), _point(walk)
    if point:
        found["r"] = [Formula(f"$y - h(${point}) - $H ($xp - ${point})", "residual")]
    if walk.reference is not None:
        found["xp"] = [Formula(r"\varphi(\bar x_{k-1}) + $Phi ($xl - \bar x_{k-1})", "flow")]
    elif point == "bar":
        found["xp"] = [Formula(r"\varphi_{\text{tangent}}($xl)", "flow")]
    if walk.job.method.id in _AVERAGE_R and walk.job.model.equations.noise.depends_on_state:
        found["S"] = [Formula(r"\operatorname{cov} h(x) + \operatorname{mean} $R(x)")]
    if walk.job.method.id == "second-order" and walk.job.options.variant.endswith("gaussian"):
        curved = r"$H $Pp $H^T + $R + \tfrac12\operatorname{tr}(h'' $Pp h'' $Pp)"
        found["S"] = [Formula(curved)]
    return found


def equations(walk: Walk, notation: str) -> Region:
    known, point = formulas(walk), _point(walk)
    result = ("xs", "Ps") if walk.job.method.family is Family.SMOOTHER else ("x", "P")
    predict = [("xl", "Pl"), ("Phi", "Q"), ("xp",), ("Pp",)]
    update = [("y", "R", "H", point), ("r", "S"), ("K",), *zip(result)]
    style = "working" if len(walk.job.model.x0) > 2 else "working roomy"
    column = list(NOTATIONS).index(notation)
    symbols = {name: "{" + forms[column] + "}" for name, forms in _SYMBOLS.items()}

    def typeset(latex: str) -> Any:
        return markdown(f"${Template(latex).substitute(symbols)}$")

    def term(name: str) -> Any:
        sides = [
            html.Div([live(f"step.{name}.{i}"), typeset(formula.latex)], className="formula")
            for i, formula in enumerate(known.get(name, ()))
        ]
        parts = [typeset(f"${name}"), *sides, html.Span("="), live(f"step.{name}", "matrix")]
        return html.Div(parts, className="term result" if name in result else "term")

    def section(heading: Any, lines: list[Any]) -> Any:
        rows = [html.Div([term(n) for n in line if n], className="line") for line in lines]
        return html.Section([html.H2(heading), *rows])

    def build() -> Any:
        parts = [
            section("Predict", predict),
            section(["Update", live("step.pending", "pending")], update),
            live("step.remark", "note", html.P),
        ]
        marks = aria(label="This step's equations")
        return html.Div(parts, className=style, role="group", tabIndex=0, **marks)

    return Region((known, point, result, notation, style), build)


def numbers(walk: Walk, found: Step, chosen: list[int]) -> dict[str, str]:
    """The live texts. With many states, only the `chosen` ones' entries are given."""
    names, seen = found.sensor.model.equations.states, np.flatnonzero(found.sensor.seen)
    n = np.arange(len(names)) if len(names) <= _MOST_STATES else np.array(chosen)
    m, holds, known = seen[:_MOST_MEASUREMENTS], found.holds, formulas(walk)
    values: dict[str, Any] = {"y": found.sensor.row.y[m], "r": found.residual[m]}
    values |= {"S": found.S[np.ix_(m, m)], "R": found.R[np.ix_(m, m)], "K": found.K[np.ix_(n, m)]}
    beliefs = {"l": found.last, "p": found.prior, "": found.posterior, "s": found.posterior}
    for suffix, belief in beliefs.items():
        if belief is not None:
            values |= {f"x{suffix}": belief.x[n], f"P{suffix}": belief.P[np.ix_(n, n)]}
    if found.Phi is not None and found.Q is not None and "propagation" in holds:
        values |= {"Phi": found.Phi[np.ix_(n, n)], "Q": found.Q[np.ix_(n, n)]}
    if found.H is not None and found.point is not None and len(m) and {"S", "K"} & holds:
        values |= {"H": found.H[np.ix_(m, n)], _point(walk): found.point[n]}
    texts = {f"step.{name}": matrix_text(value) for name, value in values.items() if name}

    bare = False
    for name, candidates in known.items():
        valid = [i for i, (_, check) in enumerate(candidates) if not check or check in holds]
        if valid and (len(m) or name in ("xp", "Pp")):
            texts[f"step.{name}.{valid[0]}"] = "="
        bare |= not valid
    method = walk.job.method
    remarks = [_SMOOTHED if method.family is Family.SMOOTHER else _REMARKS.get(method.id, "")]
    remarks[0] = remarks[0] or (_DEPARTS if bare else "")
    if len(n) < len(names):
        remarks.append(f"Only the entries of {' and '.join(names[i] for i in n)} are shown.")
    if len(m) < len(seen):
        remarks.append(f"Only the first {len(m)} measurements are shown.")
    return texts | {"step.remark": " ".join(remarks).strip()}


def matrix_text(values: Array) -> str:
    """Columns aligned for a fixed-width font. A vector is a column, and gets more digits."""
    rows, digits = (values[:, None], 7) if values.ndim == 1 else (values, 4)
    cells = [[exact(value + 0.0, digits).replace("-", "−") for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in cells]
    return "\n".join(lines) if values.size else ""
