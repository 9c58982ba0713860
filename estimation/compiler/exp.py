"""exp in plain arithmetic, to within an ulp, for vector lanes.

The C library's would be called once for each lane, which on a model with an atmosphere takes as
long as all the rest. For one run at a time the library's is the quicker.
"""

from math import factorial

from .trace import Scalar

_LOG2_E = 1.4426950408889634
# ln 2 in two parts; the first ends in 21 zero bits, so that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number
_LAST_TERM = 13


def inline_exp(x: Scalar) -> Scalar:
    """2ᵏ eʳ, with |r| ≤ ½ ln 2."""
    apply = x.graph.apply
    x = apply("where", x > 710.0, 710.0, x)
    x = apply("where", x < -746.0, -746.0, x)
    k = (x * _LOG2_E + _ROUNDER) - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    # Estrin's scheme, whose products do not wait for each other as Horner's do.
    terms, power = [1 / factorial(i) for i in range(2, _LAST_TERM + 1)], r
    while len(terms) > 1:
        odd = terms[len(terms) // 2 * 2 :]
        terms = [a + b * power for a, b in zip(terms[::2], terms[1::2], strict=False)] + odd
        power = power * power
    # Two factors, so that results near overflow and subnormal ones come out right.
    half = (k * 0.5 + _ROUNDER) - _ROUNDER
    return (1.0 + (r + r * r * terms[0])) * apply("two_to", half) * apply("two_to", k - half)
