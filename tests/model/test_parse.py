"""Reading expressions: their meaning, their mistakes and their limits."""

import ast
import math
from pathlib import Path

import numpy as np
import pytest

import estimation
from estimation import InputError, limits
from estimation.model.parse import parse
from tests.support.expressions import formulas, nested


def value(text, **point):
    return formulas(text, point)(np.array(list(point.values()), float), [0.0])[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*x^2+1", 19),
        ("a*x**2+1", 19),
        ("-x^2", -9),
        ("(-x)^2", 9),
        ("-a^-a", -0.25),
        ("a^x^a", 512),
        ("a^-x*4", 0.5),
        ("x - a - 1", 0),
        ("x - -a", 5),
        ("12/x/a", 2),
        ("12/x*a", 8),
        ("1/2*x", 1.5),
        ("x^1/2", 1.5),
        ("−a×x·x", -18),
        (".5e1 + 5. + 1E-1", 10.1),
        ("0.1234567890123456789*a", 2 * 0.1234567890123456789),
        ("007", 7),
        (" x\n + a ", 5),
        ("cos(pi)", -1),
        ("where(1 < a < x, 1, 0) + where(1 < x < a, 10, 0)", 1),
        ("where(a >= 2, 1, 0) + where(a > 2, 10, 0) + where(a <= 2, 100, 0)", 101),
        ("where(a > 0 or a > 9 and x > 9, 1, 0)", 1),
    ],
)
def test_precedence_is_that_of_mathematics(text, expected):
    assert value(text, a=2, x=3) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize(
    "name", ["lambda", "E", "I", "S", "N", "beta", "gamma", "oo", "nan", "if", "None", "θ", "_0"]
)
def test_any_identifier_may_be_a_state(name):
    model = {"time": "continuous", "states": [name], "dynamics": [f"-{name}^2"]}
    model |= {"measurements": {"y": name}, "x0": [2], "P0": [0], "Q": [0], "R": [1]}
    experiment = estimation.create(model=model, schedule={"steps": 1}, filters=["ekf"])
    result = estimation.run(experiment, traced=False)
    assert result.outcomes[0].track.record.x[0, 0, 0] == pytest.approx(2 / 3, rel=1e-8)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2x", "missing at character 2; write 2*x"),
        ("2(x+1)", "write 2*("),
        ("x(1+x)", "write x*(…)"),
        ("sped*2", "unknown name 'sped'; did you mean 'speed'?"),
        ("Sin(x)", "did you mean 'sin'?"),
        ("ln(x)", "write log(…)"),
        ("arctan(x)", "did you mean 'atan'?"),
        ("np.sin(x)", "no prefix"),
        ("x[0]", "give each state a name"),
        ("x²", "write x^2"),
        ("sin", "write sin(…)"),
        ("atan2(x)", "takes 2 argument(s), not 1"),
        ("(x+1", "brackets do not match"),
        ("x+", "incomplete"),
        ("", "incomplete"),
        ("1,5*x", "decimals are written 1.5"),
        ("x > 1", "belongs in where"),
        ("where(x, 1, 2)", "a condition is needed"),
        ("x/0", "divides by zero"),
        ("sqrt(-1)", "not a real number"),
        ("asin(2)", "not a real number"),
    ],
)
def test_a_mistake_is_named_in_the_users_terms(text, words):
    with pytest.raises(InputError) as refusal:
        parse(text, ["x", "speed"])
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("9^9^9^9", "a power may be 10000 at most"),
        ("x^-10001", "a power may be 10000 at most"),
        ("(2*x)^10000", "too large"),
        (nested("({})^100", 15, "2*x"), "too large"),
        ("exp(exp(exp(100)))", "too large"),
        ("exp(x + 1000000*log(2))", "too large"),
        ("9" * 400, "too large"),
        (nested("({})", 1000), "more than 40 levels"),
        (nested("sin({})", 41), "more than 40 levels"),
        ("x" + "^x" * 100, "more than 40 levels"),
        ("-" * 3000 + "x", "nested"),
        ("*".join(f"(x+{i})" for i in range(450)), "more than 20,000 operations"),
        ("x+" * limits.EXPRESSION_LENGTH, "4000 characters at most"),
    ],
    ids=lambda text: text[:20],
)
def test_what_would_take_too_long_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        parse(text, ["x"])


@pytest.mark.parametrize(
    ("form", "step"),
    [
        ("max({}, -x)", lambda a: max(a, -0.3)),
        ("tanh({})", math.tanh),
        ("x^({})", lambda a: 0.3**a),
    ],
)
def test_deep_nesting_within_the_limit_is_computed(form, step):
    expected = 0.3
    for _ in range(30):
        expected = step(expected)
    assert value(nested(form, 30), x=0.3) == pytest.approx(expected, rel=1e-13)


def test_a_long_sum_is_not_deep():
    assert value("+".join(f"x^{i}" for i in range(300)), x=0.5) == pytest.approx(2)


@pytest.mark.parametrize("key", ["states", "measurements", "parameters"])
def test_too_many_names_are_refused_with_the_limit(key):
    most = getattr(limits, key.upper())
    names = [f"n{i}" for i in range(most + 1)]
    given = names if key == "states" else dict.fromkeys(names, 1)
    with pytest.raises(InputError, match=f"model.{key}.*at most {most}"):
        estimation.create("falling-body", model={key: given})


@pytest.mark.parametrize(
    "text",
    [
        "open('{}', 'w')",
        "__import__('pathlib').Path('{}').touch()",
        "x.__class__",
        "(lambda: x)()",
        "[x for x in (1, 2)]",
        "eval(x)",
        "x; x",
        "(x := 1)",
    ],
)
def test_python_is_refused_and_not_run(text, tmp_path):
    with pytest.raises(InputError):
        estimation.create("falling-body", model={"dynamics": [text.format(tmp_path / "a"), "0"]})
    assert not list(tmp_path.iterdir())


def test_no_source_file_can_run_text():
    runners = {"eval", "exec", "sympify", "parse_expr", "lambdify"}
    root = Path(estimation.__file__).parent
    for path in [*root.glob("model/*.py"), *root.glob("editing/*.py"), root / "link.py"]:
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        assert not {getattr(n, "id", getattr(n, "attr", None)) for n in nodes} & runners, path
