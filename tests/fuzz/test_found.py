"""Input that once ended in a traceback or a warning."""

import pytest
import tomli_w

from estimation import InputError, create, link, run
from estimation.__main__ import main
from estimation.homework.assigning import assign
from estimation.homework.key import load_key
from estimation.table import read_table
from pages import PAGES
from pages.shared.update import update
from pages.shared.visit import Request
from tests.support.visits import visit


def test_half_a_surrogate_pair_is_refused():
    with pytest.raises(InputError, match="label: cannot read"):
        link.decode(r'label="\ud800"')
    with pytest.raises(InputError, match=r"ud800' at character 2"):
        create("falling-body", model={"dynamics": ["v", "g\ud800"]})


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
    [("experiment", "model", "x"), ("experiment", "filters", []), ("handout", "filters", [])],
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
    assert reply["figure"]["layout"]["meta"]["rows"] == 1


@pytest.mark.parametrize("low", [0, -1e308])
def test_a_zoom_far_beyond_the_floats_on_a_logarithmic_axis(low):
    query = "scenario=falling-body"
    frame = visit("/covariance", query)["figure"]["layout"]["meta"]["frame"]
    axes = {"frame": frame, "zoomed": {"yaxis": [low, 1e308]}}
    reply = update(Request.read({"path": "/covariance", "query": query, "axes": axes}), PAGES)
    assert reply["figure"]["layout"]["yaxis"]["range"] == [low, 1e308]
