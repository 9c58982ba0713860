"""Where the dynamics do something at a set time, such as a burn between two measurements.

Error control sees only the times that it samples, so a step could pass over a whole pulse, or meet
a wave at the same phase each time. The equations tell where to look.
"""

from collections.abc import Iterator

import sympy

from .formulas import Formulas, Scope
from .functions import AtMost, Both, Either, Floor, Less, Max, Min, Mod, Where

_T = sympy.Symbol("t")


def times_to_landmarks(scope: Scope, parts: list[Formulas]) -> Formulas:
    """How long after t each landmark comes. It is negative for one that is past."""
    used = [e for part in parts for e in part.expressions.flat]
    used += [scope.definitions.get(s, s) for part in parts for s in part.uses]
    timed = [e for e in used if _T in scope.uses(e)]
    calls = set().union(*[e.atoms(sympy.Function, sympy.Pow) for e in timed])
    times = {time for call in calls for time in _times(scope, call)}
    return Formulas(scope, sorted(times, key=str))


def _times(scope: Scope, call: sympy.Expr) -> Iterator[sympy.Expr]:
    """Only an argument that moves at a steady rate, whatever the state, can be foreseen."""
    if isinstance(call, (Where, Both, Either)):
        return
    compares = isinstance(call, (Less, AtMost, Min, Max))
    argument = call.args[0] - call.args[1] if compares else call.args[0]
    if not scope.uses(argument).isdisjoint(scope.states):
        return
    rate = scope.derivative(argument, _T)
    if rate.is_zero or _T in scope.uses(rate):
        return
    if isinstance(call, (sympy.sin, sympy.cos)):
        yield from (1 / rate, -1 / rate)
    elif isinstance(call, (Mod, Floor)):
        period = call.args[1] if isinstance(call, Mod) else sympy.S.One
        if scope.uses(period).isdisjoint(scope.states):
            yield -Mod(argument, period) / rate
            yield (period - Mod(argument, period)) / rate
    else:
        yield -argument / rate
