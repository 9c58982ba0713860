"""A diagnosis in words: what was found, with its numbers, and what is likely to cause it."""

from typing import NamedTuple

import numpy as np

from .innovations import FEWEST, Channel, Diagnosis

_CAUSES = {
    "diverged": "too small a Q for the errors in the model",
    "start": "P₀ is too small for the error in x₀",
    "burst": "a manoeuvre that Q does not allow for, or a run of outliers",
    "bias": "a wrong input or parameter, or a biased sensor",
    "Q small": "Q is too small beside R, or the dynamics are wrong",
    "Q large": "Q is too large beside R, so the estimate chases the noise",
    "R small": "R is too small, perhaps with Q",
    "R large": "R is too large, perhaps with Q",
    "coloured": "a periodic effect or coloured noise that the model leaves out",
    "shape": "outliers, or noise that is not Gaussian",
}
_SETTLED, _STANDS_OUT = 1.5, 5.0  # bounds on the NIS outside a stretch, and inside over outside


class Verdict(NamedTuple):
    kind: str  # "consistent", "untested", "failed", or one of the causes above
    finding: str
    onset: float | None = None  # when divergence or a burst set in
    cause: str = ""

    def __str__(self) -> str:
        return f"{self.finding}." + (f" Likely cause: {self.cause}." if self.cause else "")


def verdict(diagnosis: Diagnosis) -> Verdict:
    found = _finding(diagnosis)
    cause = _CAUSES.get(found.kind, "")
    if cause and not diagnosis.linear and found.kind not in ("Q large", "R large"):
        cause += "; or the model's nonlinearity"
    return found._replace(cause=cause)


def _finding(diagnosis: Diagnosis) -> Verdict:
    episode, count = _episode(diagnosis), len(diagnosis.t)
    if failure := diagnosis.failure:
        onset = episode.onset if episode else None
        earlier = "" if onset is None else f", after diverging from t = {onset:.6g}"
        return Verdict("failed", f"Failed at t = {failure.t:.6g}{earlier}: {failure.reason}", onset)
    if not count:
        return Verdict("untested", "There is no innovation to test")
    if diagnosis.rejected:
        if not (episode or diagnosis.fails_throughout):  # a mild stretch, but the only finding
            episode = _episode(diagnosis, 1.0)
        return episode or _throughout(diagnosis)
    nis = f"the NIS averages {_number(diagnosis.ratio)} of its expected value"
    if count < FEWEST:
        weak = f"but {count} update{'s' * (count > 1)} can show little"
        return Verdict("consistent", f"No fault found: {nis}, {weak}")
    passed = "and no test fails at the 5% level"
    return Verdict("consistent", f"Consistent: over {count:,} updates {nis}, {passed}")


def _episode(diagnosis: Diagnosis, factor: float = _STANDS_OUT) -> Verdict | None:
    """A fault that has a beginning or an end."""
    if diagnosis.stretch is None:
        return None
    start, end, inside, before, after, _ = diagnosis.stretch
    rises, ends = inside > factor * before, after < _SETTLED and inside > factor * after
    nis = f"the NIS averages {_number(inside)} times its expected value"
    if rises and not ends:
        finding = f"Diverges from t = {start:.6g}: {nis}, against {_number(before)} before"
        return Verdict("diverged", finding, start)
    if rises:
        return Verdict("burst", f"From t = {start:.6g} to {end:.6g} {nis}; then it recovers", start)
    if ends and np.isnan(before):
        return Verdict("start", f"Until t = {end:.6g} {nis}, and {_number(after)} from then on")
    return None


def _throughout(diagnosis: Diagnosis) -> Verdict:
    channel = min(diagnosis.channels, key=lambda c: np.nanmin([*c.p.values()]))
    failed = [test for test, p in channel.p.items() if p < diagnosis.threshold]
    if not failed:
        finding = f"The NIS averages {_number(diagnosis.ratio)} times its expected value"
        return Verdict("R small" if diagnosis.ratio > 1 else "R large", finding)
    rho = channel.correlations[0] if len(channel.correlations) else np.nan
    words = {
        "mean": f"average {_number(channel.mean)}σ",
        "variance": f"have {_number(channel.variance)} times the variance S",
        "whiteness": f"are correlated ({_number(rho, 2)} at lag 1)",
        "shape": "are not Gaussian",
    }
    facts, p = [words[test] for test in failed], min(channel.p[test] for test in failed)
    listed = ", ".join(facts[:-1]) + " and " * (len(facts) > 1) + facts[-1]
    chance = "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"
    return Verdict(_cause(channel, failed), f"The innovations of {channel.name} {listed}; {chance}")


def _cause(channel: Channel, failed: list[str]) -> str:
    """A gain that is too low leaves neighbouring innovations alike; one too high, opposed."""
    n, first = len(channel.z), channel.correlations[:3]
    lean = first.sum() * np.sqrt(n / max(len(first), 1))  # N(0, 1) if they are white
    lags, chases = lean > 2, lean < -2 or (len(first) > 0 and first[0] * np.sqrt(n) < -2.5)
    # Correlated values have a wandering mean of their own, which is no bias.
    wander = max(1 + 2 * channel.correlations[:10].sum(), 1.0) * channel.z.var() / n
    if "mean" in failed and channel.mean**2 > 6 * wander:
        return "bias"
    if "variance" in failed and channel.variance > 1:
        return "Q small" if lags else "shape" if _few_to_blame(channel, failed) else "R small"
    if "variance" in failed:
        return "Q large" if chases else "R large"
    if failed == ["shape"]:
        return "shape"
    return "Q small" if lags else "Q large" if chases else "coloured"


def _few_to_blame(channel: Channel, failed: list[str]) -> bool:
    """Whether the typical innovation is of the right size; the median of z² should be 0.455."""
    return "shape" in failed and float(np.median(channel.z**2)) < 0.7


def _number(value: float, digits: int = 3) -> str:
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.{digits}g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("-", "−")
