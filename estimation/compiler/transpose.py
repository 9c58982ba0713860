"""Moves numbers between an array, which keeps a run together, and vectors, a run in each lane.

    void move(vector *buffer, double *array, int64 stride, int64 count)

`stride` is the bytes between runs. Lanes past the `count` runs stand for the last one.
"""

from functools import cache

from .emit import Emitter


@cache
def mover(name: str, lanes: int, items: int, *, reading: bool) -> str:
    """The LLVM function that reads or writes up to `lanes` items of each run."""
    code = Emitter("float64", lanes, 1, set())
    vector, short = code.double, f"<{items} x double>"
    last = code.put("sub i64 %count, 1")
    slots = [code.put(f"getelementptr {vector}, ptr %buffer, i64 {i}") for i in range(items)]
    runs = []
    for lane in range(lanes):
        run = code.put(code.call("i64", "llvm.smin.i64", ("i64", last), ("i64", str(lane))))
        offset = code.put(f"mul i64 {run}, %stride")
        runs.append(code.put(f"getelementptr i8, ptr %array, i64 {offset}"))

    def shuffled(kind: str, a: str, b: str, order: list[object]) -> str:
        picks = f"<{len(order)} x i32> <{', '.join(f'i32 {i}' for i in order)}>"
        return code.put(f"shufflevector {kind} {a}, {kind} {b}, {picks}")

    def transposed(rows: list[str]) -> list[str]:
        """Swap the off-diagonal blocks: those of one number, then of two, then of four."""
        for size in (2**k for k in range(lanes.bit_length() - 1)):
            low = [j + (lanes - size) * bool(j & size) for j in range(lanes)]
            rows = [
                shuffled(vector, rows[i & ~size], rows[i | size], [j + (i & size) for j in low])
                for i in range(lanes)
            ]
        return rows

    unused = ["poison"] * (lanes - items)
    if reading:
        loaded = [code.put(f"load {short}, ptr {run}, align 8") for run in runs]
        rows = [shuffled(short, row, "poison", [*range(items), *unused]) for row in loaded]
        for slot, column in zip(slots, transposed(rows), strict=False):
            code.lines.append(f"store {vector} {column}, ptr {slot}")
    else:
        columns = [code.put(f"load {vector}, ptr {slot}") for slot in slots]
        # Backwards, so that the last run overwrites what the spare lanes put in its place.
        for run, row in zip(runs[::-1], transposed(columns + unused)[::-1], strict=True):
            row = shuffled(vector, row, "poison", [*range(items)])
            code.lines.append(f"store {short} {row}, ptr {run}, align 8")
    head = f"define internal void {name}(ptr %buffer, ptr %array, i64 %stride, i64 %count) noinline"
    return "\n".join([head + " {", *code.lines, "ret void", "}"])
