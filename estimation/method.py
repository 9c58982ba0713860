"""What an estimator is: three pure functions over a belief, and a few facts about them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from .compiler import Number
from .linalg import Matrix, Vector
from .model import Model, Motion, Sensor
from .options import NoOptions, Option

if TYPE_CHECKING:
    from .runner import Job, Pass

Belief = Any  # a named tuple of fixed shape that has a mean `.x` and a covariance `.P`


class Innovation(NamedTuple):
    """What an update saw. The new mean is the prior's plus K times the residual."""

    residual: Vector
    S: Matrix
    K: Matrix
    log_likelihood: Number = None  # if None, that of a residual drawn from N(0, S)
    nis: tuple[Number, Number] | None = None  # and its degrees of freedom; if None, found from S


class Family(Enum):
    OWN = "Your own"
    LINEAR = "Linear filters"
    LINEARISING = "Linearising filters"
    SIGMA_POINT = "Sigma-point filters"
    DENSITY = "Densities and samples"
    SMOOTHER = "Smoothers"
    CURE = "Cures for divergence"
    SPECIAL = "Special models and noise"


class Card(NamedTuple):
    """Markdown, with mathematics between dollar signs; `equations` are lines of LaTeX."""

    idea: str
    equations: tuple[str, ...]
    fails: str
    source: str


class Extra(NamedTuple):
    """How to plot one entry of a method's `report`: a number, or a vector with a line for each."""

    title: str
    names: Callable[[Model, Any], list[str]] | None = None  # of a vector's entries
    log: bool = False


class Arithmetic(NamedTuple):
    """Options that every traced method has."""

    precision: Annotated[
        Literal["double", "single"], Option("Floating-point arithmetic: 64 or 32 bits")
    ] = "double"
    round_off: Annotated[
        float,
        Option("Adds (this × x̂)² to each predicted variance, Jazwinski (8.91)", 0, 0.1, log=True),
    ] = 0.0


@dataclass(frozen=True, eq=False)
class Method:
    id: str
    title: str
    short: str
    family: Family
    card: Card
    start: Callable[[Model, Any], Belief]
    predict: Callable[[Belief, Motion, Any], Belief]
    update: Callable[[Belief, Sensor, Any], tuple[Belief, Innovation]]
    options: Any = NoOptions
    # Why the method is not defined for this model and these options, or None if it is.
    objection: Callable[[Model, Any], str | None] | None = None
    # The model that the steps see, if not the one that the filter was given.
    prepare: Callable[[Model, Any], Model] | None = None
    # Further values to record after each update, and how to plot those that are worth it.
    report: Callable[[Belief], dict[str, Number]] | None = None
    extras: dict[str, Extra] = field(default_factory=dict)
    # For a method that is more than one forward pass, such as a smoother.
    run: "Callable[[Job], Pass] | None" = None
    traced: bool = True  # if not, the steps get floats and may use all of NumPy and SciPy
    random: bool = False  # the steps draw from `model.rng`
    # Most methods believe one model, with white and independent noise. These lift the assumptions.
    coloured: bool = False
    correlated: bool = False
    several_models: bool = False
    dated: bool = False  # it gets a late measurement in the row where it was taken, with `Row.lag`

    @property
    def knows_dates(self) -> bool:
        """A smoother works after the event, when every late measurement is in its place."""
        return self.dated or self.family is Family.SMOOTHER
