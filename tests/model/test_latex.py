"""What is typeset is what is computed, and no name can carry LaTeX of its own."""

import re

import pytest

import estimation
from estimation.model.functions import CALLABLE
from estimation.model.latex import jacobians, latex, symbol, typeset
from estimation.model.parse import parse
from estimation.scenarios import scenarios


def bare(text):
    return re.sub(r"\s|\\,", "", text)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("x1", "x_{1}"),
        ("rho0", r"\rho_{0}"),
        ("lambda", r"\lambda"),
        ("Omega", r"\Omega"),
        ("v_x", "v_{x}"),
        ("drag", r"\mathrm{drag}"),
        ("E", "E"),
        ("_a", r"\mathrm{\_a}"),
        (r"\href{a}$", r"\mathrm{\ href\ a\ \ }"),
    ],
)
def test_names(name, expected):
    assert symbol(name) == expected


def test_a_product_of_words_keeps_them_apart():
    assert latex(parse("mass*drag", ["mass", "drag"])) == r"\mathrm{drag}\,\mathrm{mass}"


def test_a_product_of_numbers_has_a_sign():
    assert r"\cdot" in latex(parse("3*2^x", ["x"]))


@pytest.mark.parametrize("name", sorted(CALLABLE.keys() - {"where"}))
def test_every_function_is_typeset_with_its_power(name):
    arguments = ", ".join("xy"[: CALLABLE[name][1]])
    text = latex(parse(f"{name}({arguments})^7", ["x", "y"]))
    assert "7" in text and "x" in text and text.count("{") == text.count("}")


def test_equations_and_jacobians_of_a_pendulum():
    model = {"time": "continuous", "states": ["theta1", "w"], "dynamics": ["w", "-s"]}
    model |= {"definitions": {"s": "sin(theta1)"}, "measurements": {"y": "w^2"}}
    model |= {"x0": [0, 0], "P0": [1, 1], "Q": [0, 1], "R": [1]}
    equations = estimation.create(model=model, schedule={"steps": 1}).world.equations
    assert bare(typeset(equations)[0]) == r"\dot{\theta}_{1}&=w+\mathsf{w_{1}}"
    F, H, part = map(bare, jacobians(equations))
    slope = r"\frac{\partials}{\partial\theta_{1}}"
    assert F.endswith(rf"\begin{{bmatrix}}0&1\\-{slope}&0\end{{bmatrix}}")
    assert H.endswith(r"\begin{bmatrix}0&2w\end{bmatrix}")
    assert part == slope + r"&=\cos{\left(\theta_{1}\right)}"


@pytest.mark.parametrize("name", scenarios())
def test_each_scenario_gives_balanced_latex(name):
    equations = estimation.create(name).world.equations
    for row in typeset(equations) + jacobians(equations):
        assert row.count("{") == row.count("}") and row.count(r"\left") == row.count(r"\right")
        assert "$" not in row and ")/d(" not in row
