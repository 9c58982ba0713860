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
# In each family the basic methods come first, and the rest follow in the order of their files.
_BASIC = ("kf", "information", "ukf", "exact", "gaussian", "rts", "urts", "fading", "overweight")


def _place(method: Method) -> tuple[int, int]:
    return list(Family).index(method.family), (*_BASIC, method.id).index(method.id)


METHODS: dict[str, Method] = {method.id: method for method in sorted(_FOUND, key=_place)}


def method(name: str) -> Method:
    if name not in METHODS:
        raise InputError("method", unknown("method", name, METHODS))
    return METHODS[name]
