"""Writes a traced program as LLVM text, for one run at a time or for a run in each vector lane."""

import struct
from itertools import groupby
from typing import Any

import numpy as np

from .product import loop_text
from .trace import Loop, Scalar

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "olt", "less_equal": "ole", "equal": "oeq", "not_equal": "une"}
_INTRINSICS = {"absolute": "fabs", "power": "pow"}
_WORTH_A_BRANCH = 6  # choices


class Emitter:
    """Operations and inner loops. `%status` holds each lane's failure code, 0 while it lives."""

    def __init__(self, dtype: str, lanes: int, width: int, live: set[str]) -> None:
        self.dtype, self.width, self.live = dtype, width, live
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self.block = "entry"
        self.room = 0  # how many wide values `%scratch` must hold
        self._count = 0
        self.element = {"float64": "double", "float32": "float"}[dtype]
        self._use(lanes)

    def _use(self, lanes: int) -> None:
        self.lanes = lanes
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
        return self.splat(self.element, self._constant(value))

    def _constant(self, value: float) -> str:
        if self.dtype == "float32":
            with np.errstate(over="ignore"):
                value = float(np.float32(value))
        return "0x" + struct.pack(">d", value).hex()

    def broadcast(self, element: str, value: str) -> str:
        if self.lanes == 1:
            return value
        vector = self._wide(element)
        first = self.put(f"insertelement {vector} poison, {element} {value}, i32 0")
        order = f"<{self.lanes} x i32> zeroinitializer"
        return self.put(f"shufflevector {vector} {first}, {vector} poison, {order}")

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

    def count(self, name: str, mask: str) -> None:
        """Adds 1 to the counter of each lane in the mask."""
        whole = self.whole
        one, old = self.put(f"zext {self.truth} {mask} to {whole}"), f"load {whole}, ptr {name}"
        new = self.put(f"add {whole} {self.put(old)}, {one}")
        self.lines.append(f"store {whole} {new}, ptr {name}")

    def alive(self) -> str:
        status = self.put(f"load {self.whole}, ptr %status")
        return self.put(f"icmp eq {self.whole} {status}, zeroinitializer")

    def scope(self, nodes: list[Scalar | Loop], active: str) -> None:
        """`active` marks the lanes that really are in this round of the enclosing loops."""
        needed = [node for node in nodes if isinstance(node, Loop) or node.name in self.live]
        for condition, group in groupby(needed, self._condition):
            together: list[Any] = list(group)
            if condition and len(together) >= _WORTH_A_BRANCH:
                self._branch(condition, together)
            else:
                for node in together:
                    self._node(node, active)

    def _node(self, node: Scalar | Loop, active: str) -> None:
        if isinstance(node, Loop):
            self._loop(node, active)
        elif node.op == "require":
            self._require(node, active)
        elif node.wide:
            self._use(self.width)
            self.put(self._instruction(node), node.name)
            self._use(1)
        else:
            self.put(self._instruction(node), node.name)

    def _condition(self, node: Scalar | Loop) -> str | None:
        """The condition of a `where` that a branch could decide."""
        if self.lanes > 1 or isinstance(node, Loop) or node.op != "where" or node.wide:
            return None
        return self.operand(node.args[0])

    def _branch(self, condition: str, choices: list[Scalar]) -> None:
        """Choices on one condition. The processor guesses a branch, but waits for a `select`."""
        name, entered_from = self.fresh(), self.block
        self.lines.append(f"br i1 {condition}, label %{name}.done, label %{name}.else")
        self.label(f"{name}.else")
        self.lines.append(f"br label %{name}.done")
        self.label(f"{name}.done")
        sides: list[dict[str, str]] = [{}, {}]
        for node in choices:
            for side, value in zip(sides, map(self.operand, node.args[1:]), strict=True):
                side[node.name] = side.get(value, value)  # one choice may be of an earlier one
            a, b = (side[node.name] for side in sides)
            self.put(f"phi {self.real} [{a}, %{entered_from}], [{b}, %{name}.else]", node.name)

    def _instruction(self, node: Scalar) -> str:
        op, real = node.op, self.real
        if op in ("lane", "pack", "broadcast"):
            return self._move(node)
        if op == "product":
            return self._product(*node.args)
        if op == "part":
            place = f"getelementptr {real}, ptr {node.args[0].name}, i64 {node.args[1]}"
            return f"load {real}, ptr {self.put(place)}"
        if op == "inline":
            return self._inline(node.args[0], *map(self.operand, node.args[1:]))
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
        if op == "copy":
            return f"bitcast {real} {args[0]} to {real}"
        if op == "two_to":  # the sum's low bits are the biased exponent
            biased = self.put(f"fadd {real} {args[0]}, {self.operand(2.0**52 + 1023)}")
            bits = self.put(f"bitcast {real} {biased} to {self.whole}")
            shifted = self.put(f"shl {self.whole} {bits}, {self.splat('i64', 52)}")
            return f"bitcast {self.whole} {shifted} to {real}"
        return self._library(op, *args)

    def _library(self, op: str, *args: str) -> str:
        name = _INTRINSICS.get(op, op.replace("arc", "a"))
        suffix = ("" if self.lanes == 1 else f"v{self.lanes}") + "f" + self.dtype[-2:]
        return self.call(self.real, f"llvm.{name}.{suffix}", *[(self.real, arg) for arg in args])

    def _inline(self, op: str, in_range: str, value: str, *args: str) -> str:
        """`value`; but the library's in those lanes, if any, that are out of range."""
        name, real, truth, entered_from = self.fresh(), self.real, self.truth, self.block
        rare = self.any(self.put(f"xor {truth} {in_range}, {self.operand(True)}"))
        weights = '!prof !{!"branch_weights", i32 1, i32 2000}'
        self.lines.append(f"br i1 {rare}, label %{name}.rare, label %{name}.done, {weights}")
        self.label(f"{name}.rare")
        called = self.put(self._out_of_line(op, *args))
        mixed = self.put(f"select {truth} {in_range}, {real} {value}, {real} {called}")
        self.lines.append(f"br label %{name}.done")
        self.label(f"{name}.done")
        return f"phi {real} [{value}, %{entered_from}], [{mixed}, %{name}.rare]"

    def _out_of_line(self, op: str, *args: str) -> str:
        """A call for each lane makes long code, so there is one copy of it."""
        real, name = self.real, f"@{op}.{self.lanes}"
        names = [f"%a{i}" for i in range(len(args))]
        head, given = (", ".join(f"{real} {arg}" for arg in each) for each in (names, args))
        body = f"%value = {self._library(op, *names)}\nret {real} %value"
        self.declarations[f"define internal {real} {name}({head}) noinline {{\n{body}\n}}"] = None
        return f"call {real} {name}({given})"

    def _product(self, left: tuple[int, int], right: tuple[int, int], *operands: Any) -> str:
        """The address of the result, whose parts are read before the next product begins."""
        (rows, stride), (inner, across) = left, right
        self.room = max(self.room, len(operands) + rows * across)
        slot = f"getelementptr {self.real}, ptr %scratch, i64 {{}}".format
        for i, value in enumerate(operands):
            self.lines.append(f"store {self.real} {self.operand(value)}, ptr {self.put(slot(i))}")
        name = f"@product.{rows}.{inner}.{across}"
        sizes = rows, inner, across * self.width, stride * self.width
        self.declarations[loop_text(name, self.element, *sizes)] = None
        B, C = self.put(slot(rows * stride)), self.put(slot(len(operands)))
        self.lines.append(f"call void {name}(ptr %scratch, ptr {B}, ptr {C})")
        return slot(len(operands))

    def _move(self, node: Scalar) -> str:
        """Into a wide value, or out of one."""
        first, element = node.args[0], self.element
        if node.op == "lane":
            return f"extractelement <{self.width} x {element}> {first.name}, i32 {node.args[1]}"
        if node.op == "broadcast":
            element = "i1" if first.op in (*_COMPARISONS, "and", "or") else element
            vector = self.broadcast(element, first.name)
        else:
            vector = "poison"
            for i, value in enumerate(node.args):
                number = value.name if type(value) is Scalar else self._constant(value)
                vector = self.put(
                    f"insertelement {self.real} {vector}, {element} {number}, i32 {i}"
                )
        return f"bitcast {self._wide(element)} {vector} to {self._wide(element)}"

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

        def join(block: str) -> None:
            for value, first, _ in carried:
                self.put(f"phi {real} [{first}, %{block}], [{value}.next, %{name}.again]", value)

        entered_from = self.block
        self.lines.append(f"br label %{name}.test")
        self.label(f"{name}.test")
        if not loop.once:
            join(entered_from)
        self.scope(loop.test, active)
        more = self.put(f"and {truth} {self.operand(loop.more)}, {active}")
        more, tested_in = self.put(f"and {truth} {more}, {self.alive()}"), self.block
        self.lines.append(f"br i1 {self.any(more)}, label %{name}.body, label %{name}.done")
        self.label(f"{name}.body")
        if not loop.once:
            self.count("%rounds", more)
        self.scope(loop.body, more)
        self.spend(len(loop.test) + len(loop.body))
        self.lines.append(f"br label %{name}.again")
        self.label(f"{name}.again")
        # A lane that has finished keeps its values, so that no run depends on its neighbours.
        moves = more if self.lanes > 1 else "true"
        for value, first, following in carried:
            kept = first if loop.once else value
            self.put(f"select {truth} {moves}, {real} {following}, {real} {kept}", f"{value}.next")
        self.lines.append(f"br label %{name}.{'done' if loop.once else 'test'}")
        self.label(f"{name}.done")
        if loop.once:
            join(tested_in)
