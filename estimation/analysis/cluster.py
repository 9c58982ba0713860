"""A Dask cluster, as an executor for a study's blocks."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

from ..errors import InputError

_PATIENCE = 10  # seconds, to reach the scheduler and for it to have a worker


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """Each worker needs this version of FilterLab. With no address there is no executor."""
    if address is None:
        yield None
        return
    with _connected(address) as client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise InputError("--scheduler", f"{address} has no workers") from None
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, ImportError, OSError) as error:
            problem = f"the cluster failed ({error!r:.200}); every worker needs FilterLab"
            raise InputError("--scheduler", problem) from None


def _connected(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler", "needs Dask: pip install 'dask[distributed]'") from None
    if not address.strip():
        raise InputError("--scheduler", "expected an address, such as tcp://127.0.0.1:8786")
    connect: Any = distributed.Client
    try:
        return connect(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError("--scheduler", f"cannot connect to {address}: {error}") from None
