"""The dashboard: one file for each page, over the parts in `shared` and `figures`."""

from dash import Dash

from . import (
    covariance,
    data,
    density,
    diagnose,
    exports,
    lessons,
    model,
    monte_carlo,
    run,
    step,
    tune,
)
from .shared import delivery, missing, routes, shell
from .shared.pins import pinnable
from .shared.update import update
from .shared.visit import Request

PAGES = {
    page.path: page
    for page in (
        pinnable(run.PAGE),
        step.PAGE,
        density.PAGE,
        monte_carlo.PAGE,
        pinnable(diagnose.PAGE, lambda shown: {"diagnose": {"measurement": shown.work}}),
        pinnable(covariance.PAGE),
        tune.PAGE,
        lessons.PAGE,
        model.PAGE,
        data.PAGE,
    )
}


def attach(app: Dash) -> None:
    shell.attach(app)
    routes.attach(app.server, PAGES)
    delivery.attach(app.server)
    missing.attach(app.server)
    exports.attach(app.server, PAGES)


def warm_up() -> None:
    """Compile the opening experiment while the browser starts."""
    update(Request(), PAGES)
