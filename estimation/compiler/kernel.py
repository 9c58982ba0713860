"""The LLVM function round a traced step: its loops over runs and rows, and its reads and writes.

    void kernel(double *fixed, int64 *table, int64 *stops, int64 first, int64 last, int64 length,
                int64 (*heed)(int64 rows))

`table` describes arrays of float64 with axes (run, row, item), each by its address and the strides
in bytes of the first two: the carry, the output, then each leaf of the rows. `stops` gets
three numbers for each run: the code of the check that failed, or 0, how many rows it completed, and
how often its loops went round. After every few milliseconds of work it calls `heed` between two
rows, and returns unless that gives 0.
"""

from typing import Any

from .emit import Emitter
from .program import Program
from .trace import Scalar
from .transpose import mover

_CARRY, _OUT, _ROWS = 0, 1, 2
_COUNTS = ("%status", "%completed", "%rounds")
_HEED_AFTER = 2**25  # operations


def kernel_text(program: Program, lanes: int) -> str:
    return _Kernel(program, lanes).text()


class _Kernel(Emitter):
    def __init__(self, program: Program, lanes: int) -> None:
        super().__init__(program.dtype, lanes, program.width, program.live)
        self.program = program

    def text(self) -> str:
        self._prepare()
        self._runs()
        head = "ptr %fixed, ptr %table, ptr %stops, i64 %first, i64 %last, i64 %length"
        scratch = f"%scratch = alloca <{self.width} x {self.element}>, i64 {self.room}"
        body = "\n".join(self.lines)
        helpers = "\n".join(self.declarations)
        return (
            f"define void @kernel({head}, ptr %heed) {{\nentry:\n{scratch}\n{body}\n}}\n{helpers}"
        )

    def _prepare(self) -> None:
        program = self.program
        widest = max(len(_COUNTS), len(program.carry), len(program.out), *map(len, program.row))
        # This aligns the whole frame, so that no spilt vector straddles two cache lines.
        self.put(f"alloca {self.double}, i64 {widest}, align 64", "%buffer")
        for name in _COUNTS:
            self.put(f"alloca {self.whole}", name)
        self.lines += ["%spent = alloca i64", "store i64 0, ptr %spent"]
        for i, value in enumerate(program.fixed):
            if value.name in self.live:
                address = self.put(f"getelementptr double, ptr %fixed, i64 {i}")
                loaded = self.put(f"load double, ptr {address}")
                self._narrow(self.broadcast("double", loaded), value.name)
        self.scope(program.before, self.operand(True))

    def _runs(self) -> None:
        whole, lanes, entered_from = self.whole, self.lanes, self.block
        self.lines.append("br label %runs")
        self.label("runs")
        self.put(f"phi i64 [%first, %{entered_from}], [%run.next, %rows.done]", "%run")
        left = self.put("sub i64 %last, %run")
        self.put(self.call("i64", "llvm.smin.i64", ("i64", left), ("i64", str(lanes))), "%count")
        # Lanes past the last run start as failed, which keeps them out of every loop.
        numbers = "0" if lanes == 1 else f"<{', '.join(f'i64 {i}' for i in range(lanes))}>"
        spare = self.put(f"icmp sge {whole} {numbers}, {self.broadcast('i64', '%count')}")
        status = self.put(f"sext {self.truth} {spare} to {whole}")
        self.lines.append(f"store {whole} {status}, ptr %status")
        self.lines += [f"store {whole} zeroinitializer, ptr {name}" for name in _COUNTS[1:]]
        self._read(_CARRY, "0", self.program.carry, ".first")
        self._rows()
        self._write(_CARRY, "0", self.program.following)
        stops = self.put(f"getelementptr [{len(_COUNTS)} x i64], ptr %stops, i64 %run")
        for i, source in enumerate(_COUNTS):
            value = self.put(f"load {whole}, ptr {source}")
            self.lines.append(f"store {whole} {value}, ptr {self._slot(stops, i)}")
        self._move_lanes(stops, str(8 * len(_COUNTS)), len(_COUNTS), reading=False)
        self.put(f"add i64 %run, {lanes}", "%run.next")
        more = self.put("icmp slt i64 %run.next, %last")
        self.lines += [f"br i1 {more}, label %runs, label %exit", "exit:", "ret void"]

    def _rows(self) -> None:
        program = self.program
        self.lines.append("br label %rows")
        self.label("rows")
        self.put("phi i64 [0, %runs], [%k.next, %rows.again]", "%k")
        for value, following in zip(program.carry, program.following, strict=True):
            if value.name in self.live:
                sources = f"[{value.name}.first, %runs], [{self.operand(following)}, %rows.again]"
                self.put(f"phi {self.real} {sources}", value.name)
        for i, leaf in enumerate(program.row):
            self._read(_ROWS + i, "%k", leaf)
        self.scope(program.body, self.operand(True))
        self._write(_OUT, "%k", program.out)
        self._heed()
        self.label("rows.again")
        alive = self.alive()
        self.count("%completed", alive)
        self.put("add i64 %k, 1", "%k.next")
        more = self.put(f"and i1 {self.put('icmp slt i64 %k.next, %length')}, {self.any(alive)}")
        self.lines.append(f"br i1 {more}, label %rows, label %rows.done")
        self.label("rows.done")

    def _heed(self) -> None:
        due = self.put(f"icmp sgt i64 {self.spend(len(self.program.body))}, {_HEED_AFTER}")
        weights = '!prof !{!"branch_weights", i32 1, i32 2000}'
        self.lines.append(f"br i1 {due}, label %rows.heed, label %rows.again, {weights}")
        self.label("rows.heed")
        self.lines.append("store i64 0, ptr %spent")
        before = self.put(f"mul i64 {self.put('sub i64 %run, %first')}, %length")
        here = self.put("mul i64 %k, %count")
        answer = self.put(f"call i64 %heed(i64 {self.put(f'add i64 {before}, {here}')})")
        stop = self.put(f"icmp ne i64 {answer}, 0")
        self.lines.append(f"br i1 {stop}, label %exit, label %rows.again")

    def _locate(self, array: int, k: str) -> tuple[str, str]:
        """The address of this run's row k, and the stride between runs."""
        base, run, row = (
            self.put(f"load i64, ptr {self.put(f'getelementptr i64, ptr %table, i64 {i}')}")
            for i in range(3 * array, 3 * array + 3)
        )
        for index, stride in (("%run", run), (k, row)):
            base = self.put(f"add i64 {base}, {self.put(f'mul i64 {index}, {stride}')}")
        return self.put(f"inttoptr i64 {base} to ptr"), run

    def _slot(self, address: str, i: int) -> str:
        """Where item i lies for the step: in the array itself, or for many runs in the buffer."""
        start = address if self.lanes == 1 else "%buffer"
        return self.put(f"getelementptr {self.double}, ptr {start}, i64 {i}")

    def _read(self, array: int, k: str, values: list[Scalar], suffix: str = "") -> None:
        if not any(value.name in self.live for value in values):
            return
        address, stride = self._locate(array, k)
        self._move_lanes(address, stride, len(values), reading=True)
        for i, value in enumerate(values):
            if value.name in self.live:
                loaded = self.put(f"load {self.double}, ptr {self._slot(address, i)}")
                self._narrow(loaded, value.name + suffix)

    def _write(self, array: int, k: str, values: list[Any]) -> None:
        if not values:
            return
        address, stride = self._locate(array, k)
        for i, value in enumerate(values):
            stored = self.operand(value)
            if self.real != self.double:
                stored = self.put(f"fpext {self.real} {stored} to {self.double}")
            self.lines.append(f"store {self.double} {stored}, ptr {self._slot(address, i)}")
        self._move_lanes(address, stride, len(values), reading=False)

    def _move_lanes(self, address: str, stride: str, items: int, *, reading: bool) -> None:
        """From the array to the buffer, or back."""
        if self.lanes == 1:
            return
        for first in range(0, items, self.lanes):
            size = min(self.lanes, items - first)
            name = f"@{'read' if reading else 'write'}.{size}"
            self.declarations[mover(name, self.lanes, size, reading=reading)] = None
            array = self.put(f"getelementptr double, ptr {address}, i64 {first}")
            places = f"ptr {self._slot(address, first)}, ptr {array}"
            self.lines.append(f"call void {name}({places}, i64 {stride}, i64 %count)")

    def _narrow(self, double: str, name: str) -> None:
        cast = "bitcast" if self.real == self.double else "fptrunc"
        self.put(f"{cast} {self.double} {double} to {self.real}", name)
