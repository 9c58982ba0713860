import numpy as np
import pytest

from estimation.compiler import FailedError, at_most, map_rows, reporting_progress, when, while_loop


def counted_to(_, end):
    count = while_loop(lambda k: k < end, lambda k: k + 1.0, 0.0)
    return when(count > 1, lambda k: k + 0.5, count, count)  # a branch is no round


@pytest.mark.parametrize("points", [1, 11, 20_003])
def test_rounds_are_counted_exactly_whatever_the_lanes_and_threads(points):
    ends = np.random.default_rng(0).integers(1, 50, points).astype(float)

    def twice(rounds):
        with at_most(rounds, "too long"):
            return [map_rows(counted_to, (), ends) for _ in range(2)]

    assert np.array_equal(np.floor(twice(2 * ends.sum())), [ends, ends])
    with pytest.raises(FailedError, match="too long"):
        twice(2 * ends.sum() - 1)


def test_a_scan_stops_soon_after_its_allowance_is_spent():
    shares = []
    with pytest.raises(FailedError), reporting_progress(shares.append), at_most(1e6, "too long"):
        map_rows(counted_to, (), np.full(2_000, 1e6))
    assert 0 < max(shares) < 0.1


def test_an_allowance_inside_another_draws_on_both():
    def spend(outer, inner):
        with at_most(outer, "outer") as whole:
            for _ in range(3):
                with at_most(inner, "inner"):
                    map_rows(counted_to, (), np.full(2, 5.0))
        return whole.spent

    assert spend(30, 10) == 30
    for reason, given in [("outer", (29, 10)), ("inner", (30, 9))]:
        with pytest.raises(FailedError, match=reason):
            spend(*given)
