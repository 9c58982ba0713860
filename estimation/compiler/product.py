"""Matrix products. A large one is a loop: written out, it would not fit the processor's caches."""

import numpy as np

from .columns import by_columns, packed, unpacked
from .trace import Scalar, current
from .tree import Array

_WORTH_A_LOOP = 700  # multiplications

# Each row of C is a sum of B's rows, taken in NumPy's order.
LOOP = """
define internal void {name}(ptr noalias %A, ptr noalias %B, ptr noalias %C) noinline {{
entry:
  br label %row
row:
  %i = phi i64 [0, %entry], [%i.next, %row.end]
  br label %term
term:
  %k = phi i64 [0, %row], [%k.next, %term]
  %sum = phi {row} [splat ({element} -0.0), %row], [%sum.next, %term]
  %a.at = getelementptr [{stride} x {element}], ptr %A, i64 %i, i64 %k
  %b.at = getelementptr [{columns} x {element}], ptr %B, i64 %k
  %a = load {element}, ptr %a.at
  %b = load {row}, ptr %b.at, align 4
  %a.first = insertelement {row} poison, {element} %a, i32 0
  %a.all = shufflevector {row} %a.first, {row} poison, <{columns} x i32> zeroinitializer
  %ab = fmul {row} %a.all, %b
  %sum.next = fadd {row} %sum, %ab
  %k.next = add i64 %k, 1
  %more.terms = icmp slt i64 %k.next, {inner}
  br i1 %more.terms, label %term, label %row.end
row.end:
  %c.at = getelementptr [{columns} x {element}], ptr %C, i64 %i
  store {row} %sum.next, ptr %c.at, align 4
  %i.next = add i64 %i, 1
  %more.rows = icmp slt i64 %i.next, {rows}
  br i1 %more.rows, label %row, label %done
done:
  ret void
}}
"""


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
