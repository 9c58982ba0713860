"""A long call of compiled code reports its progress, and can be stopped."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from estimation.compiler import reporting_progress, scan, while_loop


def count(rounds, total, row):
    total = total + while_loop(lambda i: i < rounds, lambda i: i + 1, row)
    return total, total


def counted(rounds, runs, rows):
    return scan(count, rounds, np.zeros(runs), np.zeros((1, rows))).out


@pytest.mark.parametrize("runs", [1, 3])
def test_progress_rises_and_changes_no_result(runs):
    shares = []
    with reporting_progress(shares.append):
        out = counted(1e5, runs, 500)
    assert_array_equal(out, np.tile(1e5 * np.arange(1, 501), (runs, 1)))
    assert len(shares) > 1
    assert shares == sorted(shares)
    assert 0 < shares[0] < 0.5 < shares[-1] < 1


@pytest.mark.parametrize("runs", [1, 40])
@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_a_report_that_raises_ends_hours_of_work(runs, error):
    def stop(share):
        raise error

    with reporting_progress(stop), pytest.raises(error):
        counted(1e7, runs, 200_000)
    assert counted(2.0, runs, 3)[0].tolist() == [2, 4, 6]


def test_an_untraced_row_can_be_stopped_halfway():
    shares = []

    def stop(share):
        shares.append(share)
        if len(shares) > 5:
            raise KeyboardInterrupt

    with reporting_progress(stop), pytest.raises(KeyboardInterrupt):
        scan(count, 1e15, np.zeros(1), np.zeros((1, 2)), traced=False)
    assert set(shares) == {0}
