"""Input that once ended in a traceback or a warning."""

from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w

from app import server
from estimation import InputError, create, limits, link, run, track
from estimation.__main__ import main
from estimation.analysis.likelihood import Likelihood
from estimation.analysis.tuning import tune
from estimation.compiler import FailedError
from estimation.experiment import parse_toml
from estimation.homework.assigning import assign
from estimation.homework.disguise import starting_R
from estimation.homework.key import load_key
from estimation.model.integrate import integrate
from estimation.model.latex import typeset
from estimation.model.sensor import correlations
from estimation.model.stratonovich import stratonovich
from estimation.table import read_table
from estimation.world import sample
from pages import PAGES
from pages.figures.panel import Panel
from pages.figures.ranges import symlog_ticks
from pages.shared import slow
from pages.shared.scales import Log
from pages.shared.update import update
from pages.shared.visit import Request
from pages.tune import surface
from tests.support.visits import visit


def test_half_a_surrogate_pair_is_refused():
    with pytest.raises(InputError, match=r"label: .* is not valid text"):
        link.decode(r'label="\ud800"')
    with pytest.raises(InputError, match=r"ud800' at character 2"):
        create("falling-body", model={"dynamics": ["v", "g\ud800"]})


@pytest.mark.parametrize(
    "read, text, words",
    [
        (link.decode, "view.pinned.a=null", "view.pinned.a: null is not a value"),
        (link.decode, "view.pinned.a=" + "[" * 300 + "]" * 300, "is nested too deeply"),
        (parse_toml, "view.typed.model.a = 2024-01-01", "a: expected a number or text"),
        (parse_toml, "seed = 0x" + "f" * 5000, "seed: this number is too large"),
    ],
    ids=["null", "deep", "date", "huge"],
)
def test_what_could_not_be_written_again_is_not_read(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_a_seed_after_thousands_of_zeros():
    reply = visit("/", "scenario=random-walk", {"seed": "0" * 5000 + "7"})
    assert reply["query"].endswith("seed=7")


@pytest.mark.parametrize(
    "method, address",
    [
        ("POST", "/_dash-update-component"),
        ("GET", "/_dash-component-suites/nothing/a.js"),
        ("GET", "/_dash-component-suites/dash/nothing.js"),
        ("GET", "/_dash-component-suites/dash/dcc/async-mathjax.js.map"),
    ],
)
def test_what_dash_does_not_have_is_not_found(method, address):
    assert server.test_client().open(address, method=method, json={}).status_code == 404


def test_slow_work_may_overflow_without_a_warning():
    assert slow.advance("overflow", lambda: np.float64(1e308) * 10, 5)[0] == np.inf


def test_the_steps_across_a_gap_in_the_data_count_towards_the_size():
    values = {"t": [0, 1_900_000], "y": [1, 2]}
    with pytest.raises(InputError, match="1,900,000 steps are too many"):
        run(create("random-walk", data={"values": values}, filters=["kf"] * 24))


def test_a_host_whose_name_cannot_be_encoded(capsys):
    assert main(["--host", "é" * 100, "--no-browser"]) == 2
    assert "cannot listen" in capsys.readouterr().err


def test_a_density_that_has_no_width_beside_its_mean():
    result = run(create("random-walk", model={"x0": [1e160]}, filters=["exact"]))
    assert "too narrow" in result.outcomes[0].track.failures[0].reason


def test_a_likelihood_of_data_whose_steps_cannot_be_squared():
    experiment = create("random-walk", data={"values": {"t": [1, 2], "y": [0, 1e160]}})
    typical = Likelihood(experiment.resolved_filters[0], sample(experiment)).typical
    assert np.isfinite(typical).all()


def test_a_fit_from_a_variance_near_the_smallest_float():
    keys = {"model": {"R": [1e-308]}, "schedule": {"dt": 0.1, "steps": 3}, "seed": 0}
    found = tune(create("falling-body", filters=["ukf"], **keys))
    assert all(v.low <= v.value <= v.high for v in found.variances)


def test_a_slider_whose_scale_overflows_stands_at_its_end():
    assert Log(1.0).position(np.inf) == Log(1.0).track[1]


def test_a_hopeless_integration_is_given_up_early():
    lengths = []

    def attempt(value, t, h):
        lengths.append(h)
        return value, 1.0  # an error that no step is short enough for

    with pytest.raises(FailedError, match="would need over 100,000 integration steps"):
        integrate(attempt, 0.0, 0.0, 1.0)
    assert len(lengths) < 2_100


def test_stepping_an_iterated_filter_past_a_lost_truth():
    query = "scenario=noisy-growth&model.parameters.a=1e308&assumed.parameters.a=0&filters=iekf"
    assert "blew up" in visit("/step", query)["texts"]["hint"]


def test_the_longest_chain_of_definitions_is_evaluated_and_differentiated():
    count = limits.DEFINITIONS
    chain = {f"d{k + 1}": f"x + sin(d{k})/2" for k in range(count - 1)}
    model = {"definitions": {"d0": "x"} | chain, "dynamics": [f"d{count - 1}"]}
    f = create("random-walk", model=model).world.equations.f
    (d,), ((slope,),) = f(np.ones(1), [0.0]), f.derivative(np.ones(1), [0.0])
    assert d == pytest.approx(1 + np.sin(d) / 2)  # the chain's fixed point, and its slope
    assert slope == pytest.approx(1 / (1 - np.cos(d) / 2))


def test_a_noise_gain_that_doubles_with_each_definition():
    chain = {"d0": "x"} | {f"d{k + 1}": f"sin(d{k})*cos(d{k})" for k in range(40)}
    world = create("noisy-growth", model={"definitions": chain, "G": [["d40"]]}).world
    with pytest.raises(InputError, match="too long for Stratonovich"):
        stratonovich(world)


def test_the_correlations_of_the_smallest_variances():
    assert (correlations(np.diag([5e-324, 5e-324, 0.0])) == np.eye(3)).all()


def test_an_hour_of_thousands_of_digits_is_no_time():
    table = read_table(b"t,y\n1:00:00,1\n" + b"9" * 5000 + b":00:00,2\n")
    with pytest.raises(InputError, match="row 3"):
        table.instants("t")


@pytest.mark.parametrize("times", [[0.0, 0.1], [0.0, 1e308]])
def test_data_that_span_too_much_time(times):
    data, schedule = {"values": {"t": times, "y": [1, 2]}}, {"start": -1e308, "dt": 0.1}
    with pytest.raises(InputError, match=r"the limit is|too long"):
        run(create("random-walk", data=data, schedule=schedule))


def test_a_truth_that_overflows_is_reported_without_a_warning():
    experiment = create("noisy-growth", model={"parameters": {"a": 1e308}}, filters=["ekf"])
    assert run(experiment).blown_up_runs == 1


@pytest.mark.parametrize(
    "part, key, value",
    [
        ("experiment", "model", "x"),
        ("experiment", "model", {"states": np.nan, "angles": 3}),
        ("experiment", "filters", []),
        ("handout", "filters", []),
        (
            "handout",
            "model",
            create("falling-body", model={"measurements": {"w": "z"}}).document()["model"],
        ),
    ],
)
def test_a_damaged_homework_key(tmp_path, part, key, value):
    document = assign(create("falling-body"), 1).key.model_dump()
    document[part][key] = value
    (tmp_path / "key").write_text(tomli_w.dumps(document))
    with pytest.raises(InputError, match="is not a usable key"):
        load_key(tmp_path / "key")


@pytest.mark.parametrize("name", ["loop", "x" * 5000], ids=["loop", "long"])
def test_a_path_that_the_system_cannot_follow(tmp_path, capsys, name):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(SystemExit, match="2"):
        main(["assign", "a.toml", "--count", "1", "--out", str(tmp_path / name)])
    assert "--out: cannot use" in capsys.readouterr().err


def test_a_state_that_is_named_twice_is_plotted_once():
    reply = visit("/", 'scenario=random-walk&view.plot=states&view.states=["x","x"]')
    assert "yaxis" in reply["figure"]["layout"] and "yaxis2" not in reply["figure"]["layout"]


@pytest.mark.parametrize("low", [0, -1e308])
def test_a_zoom_far_beyond_the_floats_on_a_logarithmic_axis(low):
    query = "scenario=falling-body"
    frame = visit("/covariance", query)["figure"]["layout"]["meta"]["frame"]
    axes = {"frame": frame, "zoomed": {"yaxis": [low, 1e308]}}
    reply = update(Request.read({"path": "/covariance", "query": query, "axes": axes}), PAGES)
    assert reply["figure"]["layout"]["yaxis"]["range"] == [low, 1e308]


def test_a_symmetric_log_axis_for_errors_near_the_least_float():
    panel = Panel("", "")
    panel.use_symlog(5e-324)
    assert 0 in symlog_ticks(panel.knee, [-700.0, 700.0])


def test_a_starting_R_from_measurements_too_large_to_square():
    model = {"measurements": {"y": "x"}, "R": [0]}
    assert starting_R(model, {"y": [0.0, 1e200, -1e200]}, 1.0) == [1.0]


def test_the_exact_filter_stops_at_a_measurement_far_beyond_any_grid():
    given = {"model": {"R": [1e160, 1e160]}, "assumed": {"Q": [0, 1600], "R": [10, 10]}}
    experiment = create("oscillator", filters=["exact"], schedule={"steps": 2}, runs=9, **given)
    found = track(experiment.resolved_filters[0], sample(experiment, range(9)))
    assert len(found.failures) == 9


def test_a_map_of_likelihoods_so_low_that_adding_one_is_lost():
    values = np.array([[-1e160, -1e160], [-1e160, -2e160]])
    panel, score = Panel("", ""), surface._Score(values, "", "", -values)
    surface._map(panel, SimpleNamespace(score="likelihood"), [np.arange(2.0)] * 2, score)
    assert np.array(panel.others[0]["z"], float).ravel().tolist() == pytest.approx([0, 0, 0, 3.01])


def test_a_study_whose_one_gap_is_too_long_for_floats():
    given = {"schedule": {"dt": 1e308, "steps": 1}, "runs": 2, "filters": ["ekf"]}
    assert run(create("pendulum", model={"true_x0": [1.6, 9e299]}, **given)).blown_up_runs == 2


def test_typesetting_a_division_by_a_zero_that_only_abs_hides():
    experiment = create("falling-body", model={"dynamics": ["v", "z + v/log(abs(1))"]})
    assert r"\left|1\right|" in typeset(experiment.world.equations)[1]
