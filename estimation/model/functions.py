"""The functions that a model may call.

Those with a corner or a jump are our own SymPy classes. SymPy's versions allow for complex
arguments and differentiate into Dirac deltas, and its Piecewise is slow to build. So are the
hyperbolic functions: SymPy's take a time that multiplies with each level of nesting.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import sympy

from ..compiler import FUNCTIONS, arctan2, floor, where


class Own(sympy.Function):  # type: ignore[misc]
    """A function with a way to compute it and a way to typeset it. By default it is flat."""

    compute: ClassVar[Callable[..., Any]]
    template: ClassVar[str]

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.S.Zero

    def _eval_evalf(self, prec: int) -> None:
        """Else SymPy has mpmath compute any whose name it knows, whatever comes of it."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = self.template.format(*map(printer._print, self.args))
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


def _own(name: str, template: str, compute: Callable[..., Any], **methods: Any) -> Any:
    return type(name, (Own,), {"template": template, "compute": staticmethod(compute), **methods})


def _hyperbolic(name: str, slope: Callable[[sympy.Expr], sympy.Expr]) -> Any:
    template = rf"\{name}\left({{}}\right)"
    return _own(name.title(), template, FUNCTIONS[name], fdiff=lambda self, _: slope(*self.args))


def branches(call: Any) -> tuple[sympy.Expr, sympy.Expr, sympy.Expr]:
    """A where, min or max as its condition, its value if that holds, and its value if not."""
    if isinstance(call, Where):
        return call.args
    a, b = call.args
    return (Less(b, a) if isinstance(call, Min) else Less(a, b)), b, a


def _arctan2_slope(self: Any, argindex: int = 1) -> sympy.Expr:
    y, x = self.args
    return (x if argindex == 1 else -y) / (x**2 + y**2)


Less = _own("Less", "{} < {}", lambda a, b: a < b)
AtMost = _own("AtMost", r"{} \le {}", lambda a, b: a <= b)
Both = _own("Both", r"({}) \wedge ({})", lambda a, b: a & b)
Either = _own("Either", r"({}) \vee ({})", lambda a, b: a | b)
Where = _own(
    "Where",
    r"\begin{{cases}} {1} & {0} \\ {2} & \text{{otherwise}} \end{{cases}}",
    where,
)
Min = _own("Min", r"\min\left({}, {}\right)", lambda a, b: where(b < a, b, a))
Max = _own("Max", r"\max\left({}, {}\right)", lambda a, b: where(a < b, b, a))
Sinh: Any = _hyperbolic("sinh", lambda a: Cosh(a))
Cosh: Any = _hyperbolic("cosh", lambda a: Sinh(a))
Tanh: Any = _hyperbolic("tanh", lambda a: 1 - Tanh(a) ** 2)
Floor = _own("Floor", r"\left\lfloor {} \right\rfloor", floor)
Sign = _own(
    "Sign",
    r"\operatorname{{sign}}\left({}\right)",
    lambda a: where(a > 0, 1.0, where(a < 0, -1.0, a)),
)
Abs = _own("Abs", r"\left|{}\right|", abs, fdiff=lambda self, argindex=1: Sign(self.args[0]))
Mod = _own(
    "Mod",
    r"\operatorname{{mod}}\left({}, {}\right)",
    lambda a, b: a - b * floor(a / b),
    fdiff=lambda self, argindex=1: (
        sympy.S.One if argindex == 1 else -Floor(self.args[0] / self.args[1])
    ),
)
Atan2 = _own("Atan2", r"\mathrm{{atan2}}\left({}, {}\right)", arctan2, fdiff=_arctan2_slope)

_SMOOTH = ("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan")

# Name in a model's text: how to build it, and how many arguments it takes.
CALLABLE: dict[str, tuple[Callable[..., sympy.Expr], int]] = {
    **{name: (getattr(sympy, name), 1) for name in _SMOOTH},
    **{own.__name__.lower(): (own, 1) for own in (Sinh, Cosh, Tanh)},
    "sqrt": (sympy.sqrt, 1),
    "log10": (lambda a: sympy.log(a) / sympy.log(10), 1),
    "hypot": (lambda a, b: sympy.sqrt(a**2 + b**2), 2),
    "atan2": (Atan2, 2),
    "abs": (Abs, 1),
    "sign": (Sign, 1),
    "floor": (Floor, 1),
    "mod": (Mod, 2),
    "min": (Min, 2),
    "max": (Max, 2),
    "where": (Where, 3),
}

# SymPy's class: how to compute it. SymPy turns tan(x + pi/2) into a cotangent.
COMPUTE: dict[type, Callable[..., Any]] = {
    **{
        getattr(sympy, name): FUNCTIONS["arc" + name[1:] if name[0] == "a" else name]
        for name in _SMOOTH
    },
    sympy.cot: lambda a: 1.0 / FUNCTIONS["tan"](a),
    **{own: own.compute for own in Own.__subclasses__()},
}
