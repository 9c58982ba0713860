"""The fixed-lag smoother: each state given the measurements up to `lag` rows after it.

That is the fixed-interval smoother's links, chained over a sliding window. Cut the rows into blocks
of `lag`, and each window is the end of one block and the start of the next. One scan forward chains
all the starts and one backward all the ends, so the time does not depend on the lag.
"""

from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from ..compiler import Number, scan, tree_map, where
from ..filters.gaussian import Gaussian
from ..linalg import Matrix, Vector, gram, identity
from ..method import Card, Family, Method
from ..options import Option
from ..runner import Job
from .fixed_interval import Link, Linked, predict, report, seen_through, smooth, start, update


class Options(NamedTuple):
    lag: Annotated[
        int, Option("How far each estimate looks ahead", 0, 100_000, "steps", log=True)
    ] = 5


class Chain(NamedTuple):
    """An earlier row's ξ, given a later row's: shift + J ξ + noise of covariance W."""

    shift: Vector
    J: Matrix
    W: Matrix

    @classmethod
    def empty(cls, n: int) -> "Chain":
        return cls(np.zeros(n), identity(n), np.zeros((n, n)))

    @classmethod
    def of(cls, link: Link) -> "Chain":
        return cls(link.shift, link.J, gram(link.C))

    def then(self, later: "Chain") -> "Chain":
        shift, W = seen_through(self.shift, self.J, Gaussian(later.shift, later.W))
        return Chain(shift, self.J @ later.J, W + self.W)


def _lengthen(_: None, chain: Chain, row: tuple[Link, Number]) -> tuple[Chain, Chain]:
    """The links from the block's start up to this row."""
    link, ends_block = row
    chain = chain.then(Chain.of(link))
    return where(ends_block > 0, Chain.empty(len(link.J)), chain), chain


def _step_back(_: None, chain: Chain, row: tuple[Linked, Chain, Number]) -> tuple[Chain, Gaussian]:
    """`chain` has the links after this row in its own block, and `ahead` the rest of its window."""
    (x, L, link), ahead, ends_block = row
    chain = where(ends_block > 0, Chain.empty(len(x)), chain)
    shift, J, W = chain.then(ahead)
    xi = Gaussian(shift, gram(J) + W)  # at the window's end, ξ is N(0, I)
    return Chain.of(link).then(chain), seen_through(x, L, xi)


def windows(job: Job, rows: Linked) -> Gaussian:
    runs, length, n = rows.x.shape
    lag = min(int(job.options.lag), length)
    if lag == 0:
        return Gaussian(rows.x, rows.L @ rows.L.swapaxes(-1, -2))
    run = partial(scan, traced=job.traced, dtype=job.dtype)
    empty = tree_map(lambda leaf: leaf[None], Chain.empty(n))
    # Past the last row there is nothing more to learn, which is what an empty link says.
    links = tree_map(
        lambda own, none: np.hstack([own, np.broadcast_to(none, (runs, lag, *own.shape[2:]))]),
        rows.link,
        Link(*empty),
    )
    ends_block = (np.arange(length + lag) % lag == 0).astype(float)[None]
    ahead = tree_map(
        lambda leaf: leaf[:, lag:], run(_lengthen, None, empty, (links, ends_block)).out
    )
    return run(_step_back, None, empty, (rows, ahead, ends_block[:, :length]), reverse=True).out


METHODS = [
    Method(
        "fixed-lag",
        "Fixed-lag smoother",
        "Fixed lag",
        Family.SMOOTHER,
        Card(
            "Waits ℓ steps before it gives each estimate, and uses the measurements that arrive "
            "meanwhile. No lag is the filter, and a lag as long as the run is the fixed-interval "
            "smoother. On a nonlinear model it smooths along the EKF's tangents.",
            (
                r"A_k = P_k\Phi^T(P^-_{k+1})^{-1},\quad B_j = A_kA_{k+1}\cdots A_{j-1}",
                r"\hat x_{k|k+\ell} = \hat x_k"
                r" + \textstyle\sum_{j=k+1}^{k+\ell} B_j(\hat x_j - \hat x^-_j)",
                r"P_{k|k+\ell} = P_k + \textstyle\sum_{j=k+1}^{k+\ell} B_j(P_j - P^-_j)B_j^T",
            ),
            "Its estimates come late, and a lag longer than the filter's memory buys nothing.",
            "Jazwinski, Example 7.8, over a sliding window",
        ),
        start,
        predict,
        update,
        Options,
        report=report,
        run=partial(smooth, second_pass=windows),
    )
]
