"""A model's equations: everything about it that is text, and so is fixed in compiled code."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import sympy

from ..errors import InputError, under
from .formulas import Formulas, Scope
from .functions import Abs, Atan2, Floor, Max, Min, Mod, Sign, Where
from .landmarks import times_to_landmarks
from .parse import NAME, RESERVED, parse

Named = tuple[tuple[str, str], ...]


class Text(NamedTuple):
    """The textual part of a `[model]` section."""

    continuous: bool
    continuous_measurements: bool
    states: tuple[str, ...]
    parameters: tuple[str, ...]
    inputs: tuple[str, ...]
    angles: tuple[str, ...]
    definitions: Named
    dynamics: tuple[str, ...]
    measurements: Named
    outputs: Named
    G: tuple[tuple[str, ...], ...] | None
    noise: Named  # by measurement: a factor on its σ
    visible: Named  # by measurement: a condition


class Equations:
    """f, h, G and the rest as `Formulas` of (states, parameters, inputs, t)."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.continuous, self.states = text.continuous, text.states
        self.measurements = tuple(name for name, _ in text.measurements)
        self.outputs = tuple(name for name, _ in text.outputs)
        self._names: list[str] = []
        for key in ("states", "parameters", "inputs"):
            for name in getattr(text, key):
                self._declare(key, name)
        self.scope = Scope(text.states, [*text.parameters, *text.inputs, "t"])
        for name, expression in text.definitions:
            value = self._parse(f"definitions.{name}", expression)
            self._declare("definitions", name)
            self.scope.define(sympy.Symbol(name), value)

        self.f = self._formulas("dynamics.{}", tuple(zip(text.states, text.dynamics, strict=True)))
        self.h = self._formulas("measurements.{}", text.measurements)
        self.derived = self._formulas("outputs.{}", text.outputs)
        gain = [[self._parse("G", entry) for entry in row] for row in text.G or ()]
        self.G = Formulas(self.scope, gain) if gain else None
        self._dynamics = [self.f, self.G] if self.G else [self.f]
        noise = dict.fromkeys(self.measurements, "1") | dict(text.noise)
        self.noise = self._formulas("sensors.{}.noise", tuple(noise.items()))
        visible = [
            Where(self._parse(f"sensors.{name}.visible", condition, condition=True), 1, 0)
            for name, condition in text.visible
        ]
        self.visible = Formulas(self.scope, visible)

        self.state_angles = self._angles(self.states)
        self.measurement_angles = self._angles(self.measurements)
        self.output_angles = self._angles(self.outputs)
        # Only an angle that is computed across a branch cut can jump between nearby points.
        self.state_cuts = self._cuts(self.f, () if self.continuous else self.state_angles)
        self.measurement_cuts = self._cuts(self.h, self.measurement_angles)

    @cached_property
    def linear_dynamics(self) -> bool:
        return _affine(self.f) and not (self.G and self.G.depends_on_state)

    @cached_property
    def switched_dynamics(self) -> bool:
        """Whether f or G may jump, or change branch, as the state varies."""
        return self.jumping_dynamics or any(_steered(part, Min, Max) for part in self._dynamics)

    @cached_property
    def jumping_dynamics(self) -> bool:
        """Whether f or G may jump as the state varies."""
        return any(_steered(part, Where, Sign, Floor, Mod) for part in self._dynamics)

    @cached_property
    def smooth_dynamics(self) -> bool:
        """Whether f and G have neither a jump nor a corner in the state."""
        return not (self.switched_dynamics or any(_steered(part, Abs) for part in self._dynamics))

    @cached_property
    def linear_measurements(self) -> bool:
        return _affine(self.h) and not self.noise.depends_on_state

    @cached_property
    def names_used(self) -> set[str]:
        parts = (self.f, self.h, self.derived, self.G, self.noise, self.visible)
        symbols = [part.uses for part in parts if part]
        symbols += [definition.free_symbols for definition in self.scope.definitions.values()]
        return {symbol.name for group in symbols for symbol in group}

    @cached_property
    def autonomous(self) -> bool:
        """Whether the dynamics leave t out."""
        return not any(sympy.Symbol("t") in part.uses for part in self._dynamics)

    @cached_property
    def steady_noise(self) -> bool:
        """Whether G leaves out the state and t, and F leaves out t."""
        t, in_G = sympy.Symbol("t"), self.G.uses if self.G else frozenset()
        return in_G.isdisjoint([t, *self.scope.states]) and t not in self.f.derivative.uses

    @cached_property
    def landmarks(self) -> Formulas:
        """The times from t to where an integration step must end."""
        return times_to_landmarks(self.scope, self._dynamics)

    @property
    def linear(self) -> bool:
        return self.linear_dynamics and self.linear_measurements

    def _declare(self, key: str, name: str) -> None:
        if not NAME.fullmatch(name):
            raise InputError(key, f"'{name}' cannot be a name; use letters, digits and _")
        if name in RESERVED:
            raise InputError(key, f"'{name}' already has a meaning in expressions; rename it")
        if name in self._names:
            raise InputError(key, f"the name '{name}' is used twice")
        self._names.append(name)

    def _parse(self, key: str, expression: str, *, condition: bool = False) -> sympy.Expr:
        with under(key):
            return parse(expression, self._names, condition=condition)

    def _formulas(self, key: str, named: Named) -> Formulas:
        return Formulas(self.scope, [self._parse(key.format(name), e) for name, e in named])

    def _angles(self, names: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(i for i, name in enumerate(names) if name in self.text.angles)

    @staticmethod
    def _cuts(formulas: Formulas, angles: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(i for i in angles if i in formulas.rows_calling(Atan2, Mod))


def _affine(formulas: Formulas) -> bool:
    """A constant Jacobian is not enough: sign(x) and floor(x) have one too."""
    return not (_steered(formulas, sympy.Function) or formulas.derivative.depends_on_state)


def _steered(formulas: Formulas, *functions: type) -> bool:
    """Whether the state reaches an argument of one of these functions, or a `where`'s condition."""
    scope = formulas.scope
    parts = [*formulas.expressions.flat, *[scope.definitions.get(s, s) for s in formulas.uses]]
    for call in set().union(*[part.atoms(*functions) for part in parts]):
        steering = call.args[:1] if isinstance(call, Where) else call.args
        if any(not scope.uses(argument).isdisjoint(scope.states) for argument in steering):
            return True
    return False


@lru_cache(128)
def equations(text: Text) -> Equations:
    """The same text gives the same object, which is what compiled code is cached on."""
    return Equations(text)
