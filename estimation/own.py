"""An estimator of one's own, registered from Python to stand beside the built-in ones."""

import re
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .catalogue import METHODS
from .compiler import FailedError, number_type
from .errors import InputError
from .filters import gaussian
from .filters.gaussian import Gaussian
from .method import Belief, Card, Family, Innovation, Method
from .model import Model, Motion, Sensor
from .options import NoOptions, declared

_served: set[str] = set()  # the dashboard keeps results by id, so these cannot be replaced


def register(
    id: str,
    *,
    update: Callable[[Belief, Sensor, Any], tuple[Belief, Any]] = gaussian.update,
    predict: Callable[[Belief, Motion, Any], Belief] = gaussian.predict,
    start: Callable[[Model, Any], Belief] = gaussian.start,
    title: str = "",
    options: Any = NoOptions,
    traced: bool = False,
    **more: Any,
) -> Method:
    """Add an estimator under `id`. A step that is left out is the extended Kalman filter's.

    The steps get floats and may use all of NumPy, unless `traced` has them compiled. `more` gives
    any other field of `Method`, such as `short`, `objection` or `report`.
    """
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", id):
        raise InputError("id", f"{id!r:.50} cannot be an id; use lower-case letters, digits and -")
    if id in METHODS and METHODS[id].family is not Family.OWN:
        raise InputError("id", f"'{id}' is a built-in method; choose another id")
    if id in _served:
        raise InputError("id", f"the dashboard has shown '{id}'; restart Python to replace it")
    try:
        declared(options)
    except (ValueError, KeyError, AttributeError, TypeError):
        form = "name: Annotated[float, Option('help', low, high)] = default"
        raise InputError("options", f"expected a NamedTuple with fields like {form}") from None

    def started(model: Model, chosen: Any) -> Belief:
        try:
            return _belief(_call(start, model, chosen), model, "start")
        except FailedError as error:  # before the first row, where no run can stop
            raise InputError("method", f"{id} cannot start: {error}") from error

    def predicted(belief: Belief, motion: Motion, chosen: Any) -> Belief:
        return _belief(_call(predict, belief, motion, chosen), motion.model, "predict")

    def updated(belief: Belief, sensor: Sensor, chosen: Any) -> tuple[Belief, Innovation]:
        match _call(update, belief, sensor, chosen):
            case (posterior, (residual, S, K, *rest)) if isinstance(posterior, tuple):
                n, m = len(sensor.model.x0), len(sensor.seen)
                _check_shapes("update", residual=(residual, (m,)), S=(S, (m, m)), K=(K, (n, m)))
                return _belief(posterior, sensor.model, "update"), Innovation(residual, S, K, *rest)
        raise _fault("update must return (x, P), (residual, S, K)")

    summaries = [step.__doc__ for step in (update, predict) if step.__module__ != gaussian.__name__]
    idea = " ".join(" ".join(filter(None, summaries)).split()) or "Your own estimator."
    card = Card(idea, (), "Not stated.", "Registered from Python")
    fields = {"short": title or id, "card": card, "options": options, "traced": traced} | more
    steps: dict[str, Any] = {"start": started, "predict": predicted, "update": updated}
    METHODS[id] = Method(id=id, title=title or id, family=Family.OWN, **steps, **fields)
    return METHODS[id]


def registered() -> list[str]:
    return [id for id, method in METHODS.items() if method.family is Family.OWN]


def serve(host: str = "127.0.0.1", port: int | None = None, *, open_browser: bool = True) -> None:
    """Serve the dashboard, with every registered estimator in it, until Ctrl-C."""
    from .commands.serving import web_app

    _served.update(registered())
    web_app().serve(host, port, open_browser=open_browser)


def _call(step: Callable[..., Any], *arguments: Any) -> Any:
    """An exception is that filter's failure, named with its line, and the other filters go on."""
    try:
        return step(*arguments)
    except FailedError:
        raise
    except Exception as error:
        if type(error).__module__.startswith(f"{__package__}.compiler"):
            raise  # the compiler's own signal that a step is too large to compile
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if frame.filename == frames[0].filename]
        place = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
        raise _fault(f"{type(error).__name__}{place}: {error}") from error


def _fault(problem: str) -> Exception:
    if number_type().hasobject:
        return InputError("method", f"it cannot be compiled ({problem}); leave out traced=True")
    return FailedError(problem)


def _belief(given: Any, model: Model, step: str) -> Belief:
    if type(given) is tuple and len(given) == 2:
        given = Gaussian(*map(np.asarray, given))
    if not (isinstance(given, tuple) and hasattr(given, "x") and hasattr(given, "P")):
        raise _fault(f"{step} must give a belief: (x, P), or a named tuple with x and P")
    n = len(model.x0)
    _check_shapes(step, x=(given.x, (n,)), P=(given.P, (n, n)))
    return given


def _check_shapes(step: str, **arrays: tuple[Any, tuple[int, ...]]) -> None:
    for name, (array, shape) in arrays.items():
        if (found := getattr(array, "shape", type(array).__name__)) != shape:
            raise _fault(f"{step} gave {name} as {found}; expected an array of shape {shape}")
