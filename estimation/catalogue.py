"""Every estimator, by id."""

import importlib
import pkgutil

from . import filters, smoothers
from .errors import InputError, unknown
from .method import Family, Method

_FOUND = [
    method
    for package in (filters, smoothers)
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + ".")
    for method in getattr(importlib.import_module(module.name), "METHODS", ())
]
METHODS: dict[str, Method] = {
    method.id: method for method in sorted(_FOUND, key=lambda m: list(Family).index(m.family))
}


def method(name: str) -> Method:
    if name not in METHODS:
        raise InputError("method", unknown("method", name, METHODS))
    return METHODS[name]
