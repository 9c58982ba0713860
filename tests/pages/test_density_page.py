import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from tests.support.visits import curve, visit


def test_the_table_gives_the_first_variances_of_table_9_1():
    texts = visit("/density", "scenario=riccati&preset=table-9-1")["texts"]
    variances = [float(texts[f"density.{i}.2"]) ** 2 * 1e6 for i in range(5)]
    assert_allclose(variances, [4.019, 4.019, 4.020, 81.851, 1.700], rtol=0.02)
    assert texts["density.4.4"] == "1.000"


def test_the_time_control_moves_the_slice():
    reply = visit("/density", "scenario=riccati&filters=ekf", {"time": {"by": 2}})
    assert reply["texts"]["time"] == "t = 0.3"
    drawn = [t for t in reply["figure"]["data"] if t["xaxis"] == "x3"]
    x, density = curve({"figure": {"data": drawn}}, "Exact")
    mean, sigma = (float(reply["texts"][f"density.0.{j}"]) for j in (0, 2))
    assert_allclose(density, norm.pdf(x, mean, sigma), atol=0.02 * density.max())


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("scenario=reentry", "one or two states"),
        ("scenario=riccati&assumed.R=[0]", "R is singular"),
        ("scenario=riccati&schedule.steps=6000", "too many"),
        ("scenario=riccati&filters=rts", "Tick a filter"),
        ("scenario=riccati&assumed.P0=[0]&filters=ekf,pf", "No filter gets"),
        ("scenario=riccati&filters=pf&view.density.alone=true", "PF is furthest"),
        ("scenario=riccati&filters=ekf&assumed.parameters.b=100", "Failed at t = 0.1"),
        ("scenario=noisy-growth&schedule.forecast=2&view.density.calculus=stratonovich", "1.01"),
    ],
)
def test_it_draws_or_says_why_not(query, hint):
    assert hint in visit("/density", query)["texts"]["hint"]


def test_a_filter_that_is_out_of_view_is_pointed_to_with_its_true_place():
    reply = visit("/density", "scenario=riccati&filters=ekf")
    mean = float(reply["texts"]["density.1.0"])  # at the first step, where it is furthest off
    signs = {t["xaxis"]: t["text"] for t in reply["figure"]["data"] if "text" in t}
    assert signs == {"x": [f"EKF to {mean:.3g}"], "x3": [f"EKF at {mean:.4g}"]}
