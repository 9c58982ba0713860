"""From expression text to f, h and their derivatives, and the views that estimators work with."""

from .model import Model, Row
from .motion import Motion, Transition
from .sensor import Sensor

__all__ = ["Model", "Motion", "Row", "Sensor", "Transition"]
