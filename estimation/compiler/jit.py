"""Compiles a step for this processor, and keeps the most recent ones."""

import ctypes
import threading
from collections.abc import Callable
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

import llvmlite.binding as llvm

from .kernel import kernel_text
from .program import Layout, Step, trace
from .trace import OverBudgetError

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
# These passes move operations away from their operands, which in long straight code spills them.
for _option in ("-disable-machine-sink", "-disable-cgp"):
    llvm.set_option("", _option)
_FEATURES = llvm.get_host_cpu_features()
LANES = 8 if _FEATURES.get("avx512f") else 4

# Above this many operations, LLVM's optimising code generator costs more time than it saves.
_OPTIMISE_BELOW = 40_000
_CACHED_KERNELS = 256
_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 3, ctypes.c_void_p)
_LOCK = threading.Lock()
_spent = threading.local()


class Kernel(NamedTuple):
    call: Callable[..., None]
    out: Layout
    reasons: list[str]
    engine: object  # owns the machine code, so it must live as long as `call`


@lru_cache(_CACHED_KERNELS)
def compiled(step: Step, layouts: tuple[Layout, ...], lanes: int, dtype: str) -> Kernel | None:
    """The kernel for these layouts of (fixed, carry, row); None if the step is over budget."""
    began = perf_counter()
    with _LOCK:
        kernel = _compile(step, layouts, lanes, dtype)
    _spent.seconds = compiling_seconds() + perf_counter() - began
    return kernel


def compiling_seconds() -> float:
    """How long this thread has spent compiling, for leaving it out of run times."""
    return getattr(_spent, "seconds", 0.0)


@lru_cache(8)  # threads that waited at the lock for the same kernel find it here
def _compile(step: Step, layouts: tuple[Layout, ...], lanes: int, dtype: str) -> Kernel | None:
    fixed, carry, row = layouts
    try:
        program = trace(step, fixed, carry, row, dtype, LANES // lanes)
    except OverBudgetError:
        return None
    # A context of its own, so that LLVM's memory for the module goes when the kernel does.
    context = llvm.create_context()
    module = llvm.parse_assembly(kernel_text(program, lanes), context)
    module.verify()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=_FEATURES.flatten(),
        opt=2 if len(program.live) < _OPTIMISE_BELOW else 0,
        jit=True,
    )
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    call = _SIGNATURE(engine.get_function_address("kernel"))
    return Kernel(call, program.out_layout, program.reasons, engine)
