"""The Model page, through the requests that the browser makes."""

import json

import numpy as np
import plotly.graph_objects as go
import pytest
from scipy.special import i0e

import estimation
from estimation import link
from estimation.editing import adopt
from estimation.editing.templates import TEMPLATES
from estimation.scenarios import scenarios
from pages.editor.draft import Editing
from pages.shared import origin
from pages.shared.opening import open_data
from pages.shared.update import opened
from tests.support.visits import ask

SPRING = {"dynamics": "x' = v\nv' = -k*x", "parameters": "k = 4"}


class Tab:
    """What a browser holds between requests. No filter is ticked, so little is compiled."""

    def __init__(self, query="scenario=falling-body", template="constant-velocity-1d"):
        self.query, self.work = query, None
        self.edit("template", template)
        for spec in self.experiment.filters:
            self.edit("tick", spec.method)

    def edit(self, name, value=None):
        self.reply = reply = ask("/model", self.query, {name: value}, work=self.work)
        self.query, self.work, self.texts = reply["query"], reply["work"], reply["texts"]
        self.state, self.experiment = json.loads(self.texts["editor"]), opened(self.query)
        return self

    def type(self, **fields):
        return self.edit("draft", {"base": self.state["base"], "fields": fields})

    @property
    def mistakes(self):
        return {key[8:]: text for key, text in self.texts.items() if key.startswith("mistake.")}


@pytest.mark.parametrize(
    ("fields", "place", "words"),
    [
        ({"dynamics": "x' = v\n\nv' = -2x"}, "dynamics", "Line 3: cannot read '-2x'"),
        ({"dynamics": "x' = vv\nv' = 0\na' = 0"}, "dynamics", "did you mean 'v'?"),
        ({"dynamics": "x'' = -x"}, "dynamics", "a second derivative as two states"),
        ({"dynamics": "x' = 0\nx' = 1"}, "dynamics", "Line 2: the name 'x' is used twice"),
        ({"dynamics": "x' = v\nv' = a\na' = 0"}, "x0", "2 entries; expected 3 (for x, v, a)"),
        ({"dynamics": "\n".join(f"x{i}' = 0" for i in range(65))}, "dynamics", "at most 64"),
        ({"measurements": "y = x\nz"}, "measurements", "Line 2: write each line like y = x"),
        ({"parameters": "g = 9,81"}, "parameters", "Line 1: '9,81' is not a number"),
        ({"parameters": "a = 1\nsin = 1"}, "parameters", "Line 2: 'sin' already has a meaning"),
        ({"definitions": "r = 9^9^9"}, "definitions", "a power may be 10000 at most"),
        ({"P0": "1 2; 2 1"}, "P0", "not positive semi-definite"),
        ({"R": ""}, "R", "0 entries; expected 1"),
        ({"inputs": "u"}, "inputs", "read from [data]"),
        ({"time": "often"}, "time", "'continuous' or 'discrete'"),
        ({"x0": "0 " * 60_000}, "", "100,000 characters at most"),
    ],
)
def test_a_mistake_is_shown_at_its_field_and_changes_nothing(fields, place, words):
    tab = Tab()
    before = tab.query
    tab.type(**fields)
    assert list(tab.mistakes) == [place] and words in tab.mistakes[place]
    assert tab.query == before and tab.state["refused"]
    assert words in tab.edit("reseed").mistakes[place]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"v", "0"', '"v",\n"2x"', 5, "write 2*x"),
        ("Q = [0, 1]", "Q = [0, 1", 9, "not valid TOML"),
        ("P0 =", "PO =", 7, "did you mean 'P0'"),
        ("[assumed]", "[assumed]\nR = [1, 2]", 13, "assumed.R: has 2 entries"),
        ("steps = 100", "steps = 1000000", 16, "too many"),
        ("[schedule]", '[data]\nfile = "a.csv"\n[schedule]', 15, "cannot be opened from here"),
    ],
)
def test_a_mistake_in_toml_is_shown_at_its_line(old, new, line, words):
    tab = Tab().edit("form", "toml")
    tab.type(toml=tab.state["fields"]["toml"].replace(old, new))
    assert tab.state["mistake"] == ["toml", line] and words in tab.mistakes["toml"]


def test_a_derivative_that_is_not_finite_is_named_and_the_model_is_kept():
    tab = Tab().type(measurements="x_obs = x\nr = hypot(x, v)", R="1 1")
    assert (
        "Line 2: the derivative of r's equation by x is not finite" in tab.mistakes["measurements"]
    )
    assert tab.experiment.model.measurements["r"] == "hypot(x, v)"
    assert not tab.type(x0="3 4").mistakes


def test_equations_are_typeset_before_the_sizes_are_right():
    tab = Tab().type(dynamics="x' = v\nv' = a\na' = -a^3")
    assert "- 3\\\\,a^{2}" in repr(tab.reply["regions"]["summary"]["children"])


@pytest.mark.parametrize("name", scenarios())
def test_every_scenario_reads_back_from_each_editor(name):
    for preset in scenarios()[name].presets:
        for whose, form in [("world", "toml"), ("world", "equations"), ("filters", "equations")]:
            before = estimation.create(
                name, preset, view={"editor": {"form": form, "whose": whose}}
            )
            editing = Editing(before)
            after = editing.adopted(editing.fields())
            for a, b in ((after.model, before.model), (after.common, before.common)):
                assert "".join(a.model_dump_json().split()) == "".join(b.model_dump_json().split())


def test_matrices_give_the_equations_and_follow_their_size():
    tab = Tab(template="matrices")
    assert (tab.state["fields"]["F"], tab.state["fields"]["H"]) == ("1  1\n0  1", "1  0")
    assert "Line 2: this row has 1 entries" in tab.type(F="1 1\n0").mistakes["F"]
    numbers = {"x0": "0 0 0", "P0": "1 1 1", "Q": "0 0 1", "parameters": "T = 0.5"}
    tab.type(F="[[1, T, T^2/2], [0, 1, -T+1], [-1, -0.25, 1e-3]]", H="0 2 -1", **numbers)
    model, F = tab.experiment.world, [[1, 0.5, 0.125], [0, 1, 0.5], [-1, -0.25, 1e-3]]
    assert model.slope(model.equations.f, model.x0, 0, []).tolist() == F
    assert model.slope(model.equations.h, model.x0, 0, []).tolist() == [[0, 2, -1]]
    again = tab.type(F=tab.state["fields"]["F"]).experiment.world
    assert again.slope(again.equations.f, model.x0, 0, []).tolist() == F


def test_the_filters_get_a_model_of_their_own_and_the_world_keeps_its():
    tab = Tab().type(**SPRING).edit("whose", "filters")
    world = tab.experiment.model
    grown = {"x0": "0 0 3", "P0": "1 1 1", "Q": "0 1 0", "parameters": ""}
    tab.type(dynamics="x' = v\nv' = -k*x\nk' = 0", **grown)
    assert tab.experiment.model == world and tab.experiment.common.states == ["x", "v", "k"]
    assert tab.edit("assumed.Q.v", "50").edit("reset").experiment.common.Q == [0, 1, 0]
    tab.edit("whose", "world").type(measurements="z = w", dynamics="x' = w\nw' = -k*x")
    assert "filters' model no longer fits" in tab.mistakes[""]
    assert tab.edit("believe").experiment.assumed == {}


def test_numbers_keep_the_scenario_and_equations_leave_it():
    tab = Tab(template="falling-body").edit("assumed.P0.z", "5").edit("assumed.R.y", "9")
    assert tab.type(parameters="g = 2").experiment.scenario == "falling-body"
    tab.type(dynamics="z' = -1", parameters="", x0="9", P0="1", Q="1", true_x0="")
    assert tab.experiment.scenario is None and tab.experiment.model.parameters == {}
    assert tab.experiment.assumed == {"R": [9]}


def test_sliders_centre_on_the_typed_numbers_and_reset_returns_them():
    tab = Tab().type(**SPRING)
    typed = adopt.section(tab.experiment.model)

    def slide(name, notch):
        reply = ask("/", tab.query, {f"{name}~": notch}, opened=["The true world"])
        tab.query = reply["query"]
        return reply["values"][name], reply["values"][f"{name}~"]

    assert slide("model.parameters.k", 20) == slide("model.parameters.k", 20) == ("40", 20)
    assert slide("model.R.x_obs", -20) == ("0.1", -20)
    assert slide("assumed.R.x_obs", 20) == ("10", 20)
    tab.edit("reset")
    assert adopt.section(tab.experiment.model) == typed and not tab.experiment.assumed
    slide("model.parameters.k", 20)
    assert origin.preset_of(tab.type(parameters="k = 7").experiment).model.parameters == {"k": 7}


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_template_is_a_chain_of_integrators(name):
    experiment = estimation.template(name)
    model, order = experiment.world, TEMPLATES[name].order
    axes = np.eye(len(model.R))
    F = np.kron(axes, np.eye(order, k=1) + (name == "matrices") * np.eye(order))
    assert np.array_equal(model.slope(model.equations.f, model.x0, 0, []), F)
    assert np.array_equal(
        model.slope(model.equations.h, model.x0, 0, []), np.kron(axes, np.eye(1, order))
    )


def with_data(**columns):
    t = [0, 0.5, 0.75, 1.5, 2]
    values = {
        "t": t,
        "n": [1] * 5,
        "Y (m)": [5, 7, 6, 9, 8],
        "X (m)": [-3, 1, 2, 4, 9],
        "s": [2] * 5,
    }
    data = {"values": values, "columns": columns, "sigma": {"y": "s"}}
    return link.encode(estimation.create("falling-body", data=data))


def test_a_template_keeps_the_data_and_finds_its_columns():
    tab = Tab(with_data(y="Y (m)"), "constant-acceleration-2d")
    data = tab.experiment.data
    assert data.columns == {"x_obs": "X (m)", "y_obs": "Y (m)"} and data.sigma == {"y_obs": "s"}
    assert tab.experiment.model.x0 == [-3, 0, 0, 5, 0, 0]
    assert estimation.sample(tab.experiment).truth is None
    assert "x_obs from 'X (m)'" in tab.texts["hint"]
    assert tab.type(measurements="a = x\ny_obs = y").experiment.data.columns["a"] == "X (m)"


@pytest.mark.parametrize("name", ["local-level", "matrices", "pendulum"])
def test_one_measurement_keeps_the_column_that_was_chosen(name):
    experiment = Tab(with_data(y="Y (m)"), name).experiment
    assert estimation.sample(experiment).y.ravel().tolist() == [5, 7, 6, 9, 8]


def test_a_template_with_too_few_columns_says_so():
    tab = Tab("scenario=falling-body&preset=book", "").edit("template", "constant-velocity-2d")
    assert "no column left" in tab.reply["problems"]["template"]


def test_the_preview_is_a_valid_figure():
    tab = Tab(template="constant-velocity-2d").edit("tick", "kf")
    while tab.reply["progress"] is not None:
        tab.edit("template", "")
    assert {"Measured", "Truth", "KF"} <= {
        trace.name for trace in go.Figure(tab.reply["figure"]).data
    }


def test_forty_states_can_be_typed_and_are_filtered():
    ring = "\n".join(f"x{i}' = x{(i + 1) % 40} - x{i}" for i in range(40))
    ones = "1 " * 40
    tab = Tab().type(dynamics=ring, measurements="y = x0", x0=ones, P0=ones, Q="0 " * 40)
    experiment = tab.experiment.changed(filters=["kf"], schedule={"steps": 1, "dt": 0.5})
    P = estimation.run(experiment).outcomes[0].track.record.P[0, 0]
    prior = i0e(1.0)  # Σ of the squared Poisson weights with which a ring mixes its states
    assert P[0, 0] == pytest.approx(prior / (1 + prior), rel=1e-9)


def uploaded(text):
    return open_data(estimation.create("falling-body-drag"), "throw.csv", text.encode()).query


def test_a_template_takes_the_units_of_an_uploaded_file():
    text = "t;x;y\n(s);(m);(m)\n0,0;0,1;2,0\n0,5;0,6;2,4\n1,0;1,2;2,1\n1,5;1,5;0,9\n"
    experiment = Tab(uploaded(text), "constant-acceleration-2d").experiment
    assert experiment.data.columns == {"x_obs": "x", "y_obs": "y"}
    assert [experiment.model.units[name] for name in ("t", "y", "a_y")] == ["s", "m", "m/s²"]


def test_the_editor_stays_when_the_model_does_not_fit_the_data():
    tab = Tab(uploaded("t,y\n0,1\n0.5,2\n1.2,4\n1.7,5\n"), "local-level")
    tab.type(inputs="u")
    assert "input u needs a column" in tab.texts["hint"]
    assert "x_obs from 'y'" in tab.type(inputs="").texts["hint"]


def test_a_template_guesses_the_noise_despite_an_outlier():
    t = np.arange(2000.0)
    y = 5 * t + 3 * np.random.default_rng(0).standard_normal(len(t))
    y[700] = 1e6
    loaded = estimation.create("falling-body", data={"values": {"t": t, "y": y}})
    assert (
        pytest.approx([9], rel=0.25) == estimation.template("constant-velocity-1d", loaded).model.R
    )
