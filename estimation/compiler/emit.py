"""Writes a traced program as LLVM text, for one run at a time or for a run in each vector lane."""

import struct
from typing import Any

import numpy as np

from .trace import Loop, Scalar

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "olt", "less_equal": "ole", "equal": "oeq", "not_equal": "une"}
_INTRINSICS = {"absolute": "fabs", "power": "pow"}


class Emitter:
    """Operations and inner loops. `%status` holds each lane's failure code, 0 while it lives."""

    def __init__(self, dtype: str, lanes: int, live: set[str]) -> None:
        self.dtype, self.lanes, self.live = dtype, lanes, live
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self.block = "entry"
        self._count = 0
        self.element = {"float64": "double", "float32": "float"}[dtype]
        self.real, self.double, self.truth, self.whole = map(
            self._wide, (self.element, "double", "i1", "i64")
        )

    def _wide(self, element: str) -> str:
        return element if self.lanes == 1 else f"<{self.lanes} x {element}>"

    def splat(self, element: str, constant: object) -> str:
        return str(constant) if self.lanes == 1 else f"splat ({element} {constant})"

    def operand(self, value: Any) -> str:
        if type(value) is Scalar:
            return value.name
        if isinstance(value, bool | np.bool_):
            return self.splat("i1", str(bool(value)).lower())
        with np.errstate(over="ignore"):
            rounded = float(np.dtype(self.dtype).type(value))
        return self.splat(self.element, "0x" + struct.pack(">d", rounded).hex())

    def fresh(self) -> str:
        self._count += 1
        return f"t{self._count}"

    def put(self, instruction: str, name: str | None = None) -> str:
        name = name or "%" + self.fresh()
        self.lines.append(f"{name} = {instruction}")
        return name

    def label(self, name: str) -> None:
        self.lines.append(f"{name}:")
        self.block = name

    def call(self, result: str, function: str, *args: tuple[str, str]) -> str:
        self.declarations[f"declare {result} @{function}({', '.join(a[0] for a in args)})"] = None
        return f"call {result} @{function}({', '.join(' '.join(a) for a in args)})"

    def any(self, mask: str) -> str:
        if self.lanes == 1:
            return mask
        reduction = f"llvm.vector.reduce.or.v{self.lanes}i1"
        return self.put(self.call("i1", reduction, (self.truth, mask)))

    def spend(self, operations: int) -> str:
        """Adds to the rough count of work in `%spent`."""
        spent = self.put(f"add i64 {self.put('load i64, ptr %spent')}, {operations + 1}")
        self.lines.append(f"store i64 {spent}, ptr %spent")
        return spent

    def alive(self) -> str:
        status = self.put(f"load {self.whole}, ptr %status")
        return self.put(f"icmp eq {self.whole} {status}, zeroinitializer")

    def scope(self, nodes: list[Scalar | Loop], active: str) -> None:
        """`active` marks the lanes that really are in this round of the enclosing loops."""
        for node in nodes:
            if isinstance(node, Loop):
                self._loop(node, active)
            elif node.op == "require":
                self._require(node, active)
            elif node.name in self.live:
                self.put(self._instruction(node), node.name)

    def _instruction(self, node: Scalar) -> str:
        op, real = node.op, self.real
        args = [self.operand(arg) for arg in node.args]
        if op in _ARITHMETIC:
            return f"{_ARITHMETIC[op]} {real} {args[0]}, {args[1]}"
        if op in _COMPARISONS:
            return f"fcmp {_COMPARISONS[op]} {real} {args[0]}, {args[1]}"
        if op in ("and", "or"):
            return f"{op} {self.truth} {args[0]}, {args[1]}"
        if op == "where":
            return f"select {self.truth} {args[0]}, {real} {args[1]}, {real} {args[2]}"
        if op == "negative":
            return f"fneg {real} {args[0]}"
        if op == "result":
            return f"bitcast {real} {args[0]} to {real}"
        if op == "two_to":  # the sum's low bits are the biased exponent
            biased = self.put(f"fadd {real} {args[0]}, {self.operand(2.0**52 + 1023)}")
            bits = self.put(f"bitcast {real} {biased} to {self.whole}")
            shifted = self.put(f"shl {self.whole} {bits}, {self.splat('i64', 52)}")
            return f"bitcast {self.whole} {shifted} to {real}"
        name = _INTRINSICS.get(op, op.replace("arc", "a"))
        suffix = ("" if self.lanes == 1 else f"v{self.lanes}") + "f" + self.dtype[-2:]
        return self.call(real, f"llvm.{name}.{suffix}", *[(real, arg) for arg in args])

    def _require(self, node: Scalar, active: str) -> None:
        condition, code = node.args
        truth, whole = self.truth, self.whole
        broken = self.put(f"xor {truth} {self.operand(condition)}, {self.operand(True)}")
        broken = self.put(f"and {truth} {broken}, {active}")
        broken = self.put(f"and {truth} {broken}, {self.alive()}")
        old = self.put(f"load {whole}, ptr %status")
        new = self.put(f"select {truth} {broken}, {whole} {self.splat('i64', code)}, {whole} {old}")
        self.lines.append(f"store {whole} {new}, ptr %status")

    def _loop(self, loop: Loop, active: str) -> None:
        name, real, truth = self.fresh(), self.real, self.truth
        carried = [
            (value.name, self.operand(first), self.operand(following))
            for value, first, following in zip(
                loop.carry, loop.initial, loop.following, strict=True
            )
            if value.name in self.live
        ]
        entered_from = self.block
        self.lines.append(f"br label %{name}.test")
        self.label(f"{name}.test")
        for value, first, _ in carried:
            self.put(f"phi {real} [{first}, %{entered_from}], [{value}.next, %{name}.again]", value)
        self.scope(loop.test, active)
        more = self.put(f"and {truth} {self.operand(loop.more)}, {active}")
        more = self.put(f"and {truth} {more}, {self.alive()}")
        self.lines.append(f"br i1 {self.any(more)}, label %{name}.body, label %{name}.done")
        self.label(f"{name}.body")
        self.scope(loop.body, more)
        self.spend(len(loop.test) + len(loop.body))
        self.lines.append(f"br label %{name}.again")
        self.label(f"{name}.again")
        # A lane that has finished keeps its values, so that no run depends on its neighbours.
        moves = more if self.lanes > 1 else "true"
        for value, _, following in carried:
            self.put(f"select {truth} {moves}, {real} {following}, {real} {value}", f"{value}.next")
        self.lines.append(f"br label %{name}.test")
        self.label(f"{name}.done")
