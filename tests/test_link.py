"""A link, and a saved file, open as the experiment that they were made from."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import estimation
from estimation import Experiment, InputError, limits, link
from estimation.editing import toml_text
from estimation.scenarios import scenarios

NAMES = st.sampled_from(["x", "lambda", "E", "θ", "v_1", "true", "null", "NaN", "filters", "_"])
WORDS = st.text(min_size=1, max_size=8) | st.sampled_from(
    ["1", "1.0", "true", "null", "NaN", "[a", '"', "a.b", "a&b=c", "50% + #", " 1", "m/s²"]
)
NUMBERS = st.floats(-1e200, 1e200) | st.integers(-5, 5)
VARIANCES = st.floats(0, 1e200) | st.integers(0, 5)


@st.composite
def documents(draw):
    def some(values, count):
        return draw(st.lists(values, min_size=count, max_size=count))

    if draw(st.booleans()):
        name = draw(st.sampled_from(["falling-body", "pendulum", "tracking", "oscillator"]))
        document = {"scenario": name, "preset": draw(st.sampled_from([*scenarios()[name].presets]))}
        model = Experiment.resolve(document).model
        document["model"] = {"x0": some(NUMBERS, len(model.states))}
        document["model"]["parameters"] = {name: draw(NUMBERS) for name in [*model.parameters][:1]}
    else:
        states = draw(st.lists(NAMES, min_size=1, max_size=3, unique=True))
        expression = st.sampled_from(["0", "1.50", "1e3", *states, f"-k*{states[0]}^2 + 1/2"])
        measurements = draw(st.dictionaries(WORDS, expression, min_size=1, max_size=3))
        n, m = len(states), len(measurements)
        model = {"time": draw(st.sampled_from(["continuous", "discrete"])), "states": states}
        model |= {"dynamics": some(expression, n), "measurements": measurements}
        model |= {"parameters": {"k": draw(NUMBERS)}, "x0": some(NUMBERS, n)}
        model |= {"P0": some(VARIANCES, n), "Q": some(VARIANCES, n), "R": some(VARIANCES, m)}
        model["units"] = draw(st.dictionaries(WORDS, WORDS, max_size=2))
        document = {"model": model, "schedule": {"steps": 3}}
        document["assumed"] = draw(st.sampled_from([{}, {"R": [2] * m}, {"dynamics": ["0"] * n}]))
    labels = draw(st.lists(WORDS, max_size=2, unique=True))
    document["filters"] = [{"method": "ukf", "label": label} for label in labels]
    for spec in document["filters"][:1]:
        spec["options"] = {"alpha": draw(st.floats(0.01, 1))}
    return document | {"seed": draw(st.integers(0, 2**63 - 1))}


def assert_same(a, b):
    names = {"scenario", "preset"}
    assert a.model_dump(exclude=names) == b.model_dump(exclude=names)
    assert list(a.model.measurements) == list(b.model.measurements)  # R follows their order


def reopened(experiment):
    return Experiment.resolve(link.decode(link.encode(experiment)))


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(documents())
def test_random_experiments_survive_a_link_a_file_and_the_editor(document):
    experiment = Experiment.resolve(document)
    assert_same(reopened(experiment), experiment)
    assert link.encode(reopened(experiment)) == link.encode(experiment)
    assert_same(Experiment.resolve(tomllib.loads(experiment.to_toml())), experiment)
    sections = {"model": experiment.document()["model"]}
    assert tomllib.loads(toml_text.show(sections)) == sections


@pytest.mark.parametrize("name", scenarios())
def test_a_preset_needs_only_its_name(name):
    for preset in scenarios()[name].presets:
        experiment = estimation.create(name, preset)
        assert link.encode(experiment) == f"scenario={name}&preset={preset}&seed={experiment.seed}"


def test_a_link_can_be_read_and_written_by_hand():
    query = "scenario=reentry&assumed.R=[400]&filters=ekf,ukf&filters.2.options.alpha=0.5&seed=3"
    experiment = Experiment.resolve(link.decode(f"?{query}&utm_source=mail"))
    assert experiment.resolved_filters[1].options.alpha == 0.5
    assert (experiment.common.R, experiment.seed) == ([400], 3)
    assert sorted(link.encode(experiment).split("&")) == sorted(query.split("&"))


def test_a_saved_model_opens_again_with_the_same_results(tmp_path):
    experiment = estimation.template("constant-velocity-2d").changed(assumed={"R": [4, 9]})
    (tmp_path / "saved.toml").write_text(experiment.to_toml(), encoding="utf-8")
    again = estimation.load(tmp_path / "saved.toml")
    assert (
        estimation.run(again, traced=False)
        .frame()
        .equals(estimation.run(experiment, traced=False).frame())
    )


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("assumed.R=[40", "cut short"),
        ("seed=1&seed.a=2", "already given"),
        ("a." * limits.NESTING + "b=1", "nested too deeply"),
        ("model.x0=" + "[" * 20_000, "cannot read"),
        ("filters=ekf&filters.2.R=[1]", "listed filter"),
        ("filters.1=3", "listed filter"),
        ("sed=1", "did you mean 'seed'"),
        ("model.states=3", "expected a list"),
        ("model.parameters=3", "expected a table"),
        ("model.states=[[1]]", "expected text"),
        ("a" * limits.LINK_LENGTH, "60,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_link_says_why(query, words):
    with pytest.raises(InputError, match=words):
        Experiment.resolve(link.decode(f"scenario=falling-body&{query}"))
