"""An estimator's options, each declared once.

    class Options(NamedTuple):
        alpha: Annotated[float, Option("Spread of the points", 1e-4, 10, log=True)] = 1.0

The check, the control, the key in a link and the reference page all come from that line. The type
is float, int, bool, a `Literal` of choices, or a tuple of str or of float.
"""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import Field, create_model

from . import limits
from .section import Real, Section


@dataclass(frozen=True)
class Option:
    help: str
    low: float | None = None
    high: float | None = None
    unit: str = ""
    log: bool = False  # its slider is logarithmic
    reshapes: bool = False  # a whole number that sets array sizes, so that a change compiles
    slider: bool = True  # if not, it has only a box


class Declared(NamedTuple):
    name: str
    kind: Literal["number", "whole", "flag", "choice", "names", "numbers"]
    default: Any
    choices: tuple[str, ...]
    option: Option

    @property
    def compiles(self) -> bool:
        return self.option.reshapes or self.kind not in ("number", "whole")


class NoOptions(NamedTuple):
    pass


_KINDS = {float: "number", int: "whole", bool: "flag", tuple[str, ...]: "names"}
_TYPES = {"number": Real, "whole": int, "flag": bool, "names": list[str], "numbers": list[Real]}


@cache
def declared(options: Any) -> tuple[Declared, ...]:
    found = []
    for name, hint in get_type_hints(options, include_extras=True).items():
        base, option = get_args(hint)
        choices = get_args(base) if get_origin(base) is Literal else ()
        kind: Any = "choice" if choices else _KINDS.get(base, "numbers")
        found.append(Declared(name, kind, options._field_defaults[name], choices, option))
    return tuple(found)


@cache
def _checker(declarations: tuple[Declared, ...]) -> type[Section]:
    fields: dict[str, Any] = {}
    for name, kind, default, choices, option in declarations:
        base: Any = Literal[choices] if choices else _TYPES[kind]
        bounds = Field(ge=option.low, le=option.high)
        if kind == "numbers":
            base, bounds = list[Annotated[Real, bounds]], Field(max_length=limits.OPTION_NUMBERS)
        fields[name] = (Annotated[base, bounds], default)
    return create_model("Options", __base__=Section, **fields)


def read_options(given: dict[str, Any], *classes: Any) -> list[Any]:
    """One checked instance of each class, filled from the keys that it declares.

    Whole numbers become floats unless they reshape, and lists of numbers become arrays, because
    floats and arrays are what compiled code takes at run time.
    """
    checked = _checker(tuple(d for options in classes for d in declared(options))).read(given)

    def value(declaration: Declared) -> Any:
        raw = getattr(checked, declaration.name)
        if declaration.kind == "numbers":
            return np.array(raw, dtype=float)
        if declaration.kind == "names":
            return tuple(raw)
        return raw if declaration.compiles else float(raw)

    return [options(*map(value, declared(options))) for options in classes]
