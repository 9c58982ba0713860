"""Turns a NumPy step into machine code. It knows nothing about filters.

A step is written with NumPy's arithmetic and the few operations exported here. The same text
then runs on floats, or once on recording scalars to be compiled.
"""

from .allowance import at_most
from .columns import by_columns
from .heed import handed_on, portion, reporter, reporting_progress
from .jit import LANES, compiling_seconds
from .ops import (
    FUNCTIONS,
    FailedError,
    Number,
    absolute,
    arctan2,
    exp,
    finfo,
    finite,
    floor,
    log,
    maximum,
    minimum,
    number_type,
    power,
    require,
    sqrt,
    when,
    where,
    while_loop,
)
from .product import product
from .scan import Scanned, Stop, map_rows, scan
from .threads import in_one_thread, side_by_side
from .tree import Array, nbytes, tree_map

__all__ = [
    "FUNCTIONS",
    "LANES",
    "Array",
    "FailedError",
    "Number",
    "Scanned",
    "Stop",
    "absolute",
    "arctan2",
    "at_most",
    "by_columns",
    "compiling_seconds",
    "exp",
    "finfo",
    "finite",
    "floor",
    "handed_on",
    "in_one_thread",
    "log",
    "map_rows",
    "maximum",
    "minimum",
    "nbytes",
    "number_type",
    "portion",
    "power",
    "product",
    "reporter",
    "reporting_progress",
    "require",
    "scan",
    "side_by_side",
    "sqrt",
    "tree_map",
    "when",
    "where",
    "while_loop",
]
