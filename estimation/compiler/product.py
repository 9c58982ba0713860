"""Matrix products. A large one is a loop: written out, it would not fit the processor's caches."""

import numpy as np

from .columns import by_columns, packed, unpacked
from .trace import Scalar, current
from .tree import Array

_WORTH_A_LOOP = 700  # multiplications

_LOOP = """
define internal void {name}(ptr noalias %A, ptr noalias %B, ptr noalias %C) noinline {{
entry:
  {loads}
  br label %row
row:
  %i = phi i64 [0, %entry], [%i.next, %row]
  {terms}
  %c.at = getelementptr [{columns} x {element}], ptr %C, i64 %i
  store {row} %sum{inner}, ptr %c.at, align 4
  %i.next = add i64 %i, 1
  %more = icmp slt i64 %i.next, {rows}
  br i1 %more, label %row, label %done
done:
  ret void
}}
"""
_LOAD = """
  %b{k}.at = getelementptr [{columns} x {element}], ptr %B, i64 {k}
  %b{k} = load {row}, ptr %b{k}.at, align 4
"""
_TERM = """
  %a{k}.at = getelementptr [{stride} x {element}], ptr %A, i64 %i, i64 {k}
  %a{k} = load {element}, ptr %a{k}.at
  %a{k}.first = insertelement {row} poison, {element} %a{k}, i32 0
  %a{k}.all = shufflevector {row} %a{k}.first, {row} poison, <{columns} x i32> zeroinitializer
  %ab{k} = fmul {row} %a{k}.all, %b{k}
  %sum{next} = fadd {row} {sum}, %ab{k}
"""


def loop_text(name: str, element: str, rows: int, inner: int, columns: int, stride: int) -> str:
    """C = A B in LLVM. Each row of C is a sum of B's rows, taken in NumPy's order."""
    given = {"element": element, "columns": columns, "row": f"<{columns} x {element}>"}
    sums = [f"splat ({element} -0.0)", *(f"%sum{k}" for k in range(1, inner))]
    terms = [
        _TERM.format(k=k, next=k + 1, sum=sum, stride=stride, **given) for k, sum in enumerate(sums)
    ]
    loads = "".join(_LOAD.format(k=k, **given) for k in range(inner))  # to stay in registers
    return _LOOP.format(
        name=name, loads=loads, terms="".join(terms), rows=rows, inner=inner, **given
    )


def product(A: Array, B: Array) -> Array:
    """`A @ B` for a matrix B, in quicker code if it has many columns."""
    graph = current.get()
    large = A.ndim == 2 and A.size * B.shape[1] >= _WORTH_A_LOOP
    if graph is None or graph.width == 1 or not (large and _dense(A) and _dense(B)):
        return by_columns(lambda columns: A @ columns, B)
    left, right = packed(graph, A), packed(graph, B)
    operands = map(graph.widened, (*left.flat, *right.flat))
    whole = graph.apply("product", left.shape, right.shape, *operands)
    parts = [graph.apply("part", whole, i) for i in range(len(A) * right.shape[1])]
    return unpacked(graph, np.array(parts).reshape(len(A), -1), B.shape[1])


def _dense(A: Array) -> bool:
    """If not, it is better written out, which leaves out the zeros."""
    return 2 * sum(bool(type(value) is Scalar or value != 0) for value in A.flat) > A.size
