"""The commonest functions in plain double arithmetic, to within two ulps.

The C library's would be called once for each vector lane, which can take longer than all the rest
of a step. They are still called for arguments that are huge or not finite.
"""

from collections.abc import Callable, Sequence
from math import factorial
from typing import Any

from .trace import Scalar

# Constants in parts. All but the last end in zero bits, so that their multiples are exact.
_LN2 = (0.6931471803691238, 1.9082149292705877e-10)
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
_QUARTER_PI = (0.7853981633974483, 3.061616997868383e-17)

_EXP = [1 / factorial(i) for i in range(2, 14)]
# Chebyshev's interpolants, in powers of r²: of (sin r − r) / r³ and (cos r − 1) / r² for |r| ≤ π/4,
# and of (arctan r − r) / r³ for |r| ≤ ½.
_SIN = (
    *(-0.16666666666666666, 0.008333333333330948, -0.00019841269836756774),
    *(2.7557316101617874e-06, -2.505113165023518e-08, 1.5918115263265974e-10),
)
_COS = (
    *(-0.5, 0.04166666666666664, -0.001388888888888077, 2.4801587293690305e-05),
    *(-2.755731556524682e-07, 2.0875886564482672e-09, -1.1367988423294987e-11),
)
_ARCTAN = (
    *(-0.3333333333333333, 0.19999999999999488, -0.14285714285599188, 0.11111111100917376),
    *(-0.09090908620322523, 0.07692294712540285, -0.06666435677235948, 0.05879578429582425),
    *(-0.05240099507994713, 0.04628024868570153, -0.03806653672057366, 0.025006503566489507),
    -0.009215792047089858,
)


def _polynomial(terms: Sequence[Any], x: Scalar) -> Any:
    """Estrin's scheme, whose products do not wait for each other as Horner's do."""
    while len(terms) > 1:
        odd = terms[len(terms) // 2 * 2 :]
        terms = [*(a + b * x for a, b in zip(terms[::2], terms[1::2], strict=False)), *odd]
        x = x * x
    return terms[0]


def _nearest(x: Any) -> Any:
    return (x + 1.5 * 2.0**52) - 1.5 * 2.0**52


def _reduced(x: Scalar, period: Sequence[float]) -> tuple[Any, Any]:
    """The whole k and least r with x = k period + r."""
    k = _nearest(x * (1 / sum(period)))
    for part in period:
        x = x - k * part
    return k, x


def _exp(x: Scalar) -> tuple[Scalar, Scalar]:
    k, r = _reduced(x, _LN2)
    return abs(x) < 708.0, (1.0 + (r + r * r * _polynomial(_EXP, r))) * x.graph.apply("two_to", k)


def _turned(x: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Where they hold, sin x and cos x: those of a small r, turned through k right angles."""
    k, r = _reduced(x, _HALF_PI)
    z = r * r
    sin_r, cos_r = r + r * z * _polynomial(_SIN, z), 1.0 + z * _polynomial(_COS, z)
    k = k - 4.0 * _nearest(k * 0.25)
    sin_k, cos_k = k * (2.0 - abs(k)), 1.0 - abs(k)
    return abs(x) < 2.0**16, sin_r * cos_k + cos_r * sin_k, cos_r * cos_k - sin_r * sin_k


def _arctan2(y: Any, x: Any) -> tuple[Scalar, Scalar]:
    """k π/4 ± arctan t, with |t| ≤ ½."""
    steep = abs(y) > abs(x)

    def where(condition: Any, a: Any, b: Any) -> Any:
        if type(condition) is Scalar:
            return condition.graph.apply("where", condition, a, b)
        return a if condition else b

    low, high = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    diagonal = low + low > high
    t = where(diagonal, low - high, low) / where(diagonal, low + high, high)
    k = where(diagonal, 1.0, 0.0)
    k, t = where(steep, 2.0 - k, k), where(steep, -t, t)
    k, t = where(x < 0, 4.0 - k, k), where(x < 0, -t, t)
    z = t * t
    angle = k * _QUARTER_PI[0] + (t + (t * z * _polynomial(_ARCTAN, z) + k * _QUARTER_PI[1]))
    return (abs(y) > 0) & (low + high < 1e300), where(y < 0, -angle, angle)


# Each gives whether its arguments are in its range, and its value if they are.
INLINE: dict[str, Callable[..., tuple[Any, ...]]] = {
    "exp": _exp,
    "sin": lambda x: _turned(x)[:2],
    "cos": lambda x: _turned(x)[::2],
    "arctan2": _arctan2,
}
