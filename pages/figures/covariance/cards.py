"""Below the fold: the equations of each view."""

from typing import Any

from dash import html

from ...shared.notes import markdown, mathematics

# A heading, Markdown, lines of LaTeX, and the source.
_CARDS = {
    "riccati": (
        "The Riccati equation",
        "P depends on no measured value, so it can be solved for in advance. If the model is "
        "uniformly observable and controllable, P₀ is forgotten and the filter is stable. Its "
        "poles, the eigenvalues of $(I - KH)\\Phi$ or of $F - KH$, then lie in the shaded region. "
        "The continuous equation spreads each measurement over the gap before it, with density "
        "$R_c = R\\,\\Delta t$. Each gain shown is from the measurement whose noise moves that "
        "state most.",
        (
            r"P^- = \Phi P\Phi^T + Q_d,\quad K = P^-H^T(HP^-H^T + R)^{-1},\quad P = (I - KH)P^-",
            r"\dot P = FP + PF^T + GQG^T - PH^TR_c^{-1}HP,\quad K = PH^TR_c^{-1}",
        ),
        "Jazwinski, Theorems 7.2 to 7.5",
    ),
    "observability": (
        "Observability, controllability and bounds on P",
        "Each matrix is scaled by the size that its entries would have if nothing cancelled, so "
        "its rank does not depend on units. A singular value in the grey band counts as zero.\n\n"
        "The book's bounds hold for one state, but **can fail for more**. Measure the position of "
        "a constant-velocity target almost exactly, with $N = 1$ and $\\Delta t = q = 1$: then "
        "$x - 2v/3$ has variance $2/(9\\sqrt3) = 0.128$, and the upper bound for it is $1/9$. "
        "Two filters restarted $N$ steps back, from $P = \\infty$ and from $P = 0$, always "
        "bound P.",
        (
            r"\mathcal J = \sum_{i=k-N}^{k} \Phi^T(i,k)\,H_i^TR_i^{-1}H_i\,\Phi(i,k),\quad"
            r"\mathcal C = \sum_{i=k-N+1}^{k} \Phi(k,i)\,Q_{d,i}\,\Phi^T(k,i)",
            r"(\mathcal J + \mathcal C^{-1})^{-1} \le P(k|k) \le \mathcal J^{-1} + \mathcal C",
        ),
        "Jazwinski, §7.5, and Lemmas 7.1 and 7.2",
    ),
    "sensitivity": (
        "Error sensitivity",
        "**Computed** is the P of a Kalman filter with the chosen beliefs, marked $c$. **Actual** "
        "is that filter's mean square error in the true world, found without simulation from the "
        "mean and covariance of the system below. **Optimal** is the P of a filter that knows the "
        "world's model. Independent sources add, which gives the budget; *bias* is the square of "
        "the mean error.\n\n"
        "If only P₀, Q and R are wrong, and none is too small, then the actual covariance never "
        "exceeds the computed one (Theorem 7.6).",
        (
            r"x' = \Phi x + \varphi + w,\quad e = \hat x - x",
            r"e^- = \Phi_c e + (\Phi_c - \Phi)x + (\varphi_c - \varphi) - w",
            r"e' = (I - K_cH_c)e^- + K_c(H - H_c)x' + K_c v",
        ),
        "Jazwinski, (7.209) to (7.219)",
    ),
}


def card(plot: str) -> Any:
    heading, text, equations, source = _CARDS[plot]
    parts = [markdown(text), mathematics(equations), html.Small(source)]
    return html.Section([html.H2(heading), *parts])
