"""Input that is well formed, or nearly so, drawn at random."""

import contextlib
import json
from urllib.parse import urlencode

import tomli_w

from estimation import create, limits
from estimation.catalogue import METHODS
from estimation.gate import Gating
from estimation.method import Arithmetic
from estimation.model.functions import CALLABLE
from estimation.options import declared
from estimation.scenarios import scenarios
from estimation.view import View
from tests.fuzz import mutate
from tests.support import tables

# These compile quickly, so most cases use them.
_SMALL = ["random-walk", "falling-body", "pendulum", "growth-model", "noisy-growth", "oscillator"]
_WITH_LAPACK = ["exact", "gaussian", "enkf", "pf", "fixed-gain"]  # LAPACK raises on NaN
_MOST_WORK = 300  # of a count such as particles: the largest allowed is slow, and rightly so
_TABLES = [
    tables.ball_file(),
    tables.log_file(12),
    b"date,y,sd\n2024-02-28 23:59:58,1.5,0.1\n2024-02-29 00:00:01.25,,0.2\n2024-03-01,2e1,1\n",
    b'# a logger\nDate\tTime\t"y (m)"\n30/01/2024\t10:00 PM\t1 234,5\n31/01/2024\t09:15 AM\tNA\n',
    b"t y\n2024-01-01T00:00:00+01:00 1\n2024-01-01T00:00:01Z -2\n",
    b"t|y\n0:01.5|1\n0:02.5|3\n1:00:00|4\n",
    b"1.5\n2.5\n3.5\n",
]


def expression(rng, names, depth=3):
    if depth == 0 or rng.random() < 0.2:
        number = rng.choice([*mutate.EXTREMES, 3, 99, 10_000, "pi", "t"])
        return rng.choice(names) if rng.random() < 0.55 else f"({number})"
    a, b, c = (expression(rng, names, depth - 1) for _ in range(3))
    if rng.random() < 0.5:
        return f"({a} {rng.choice('+-*/^')} {b})"
    name = rng.choice(sorted(CALLABLE))
    arguments = [f"{c} < {a}", a, b] if name == "where" else [a, b][: CALLABLE[name][1]]
    return f"{name}({', '.join(arguments)})"


def _option(rng, declaration, names):
    option = declaration.option
    ends = [end for end in (option.low, option.high) if end is not None]
    real = ends * 6 + [x for x in mutate.EXTREMES if option.low is None or x >= option.low]
    real = [float(x) for x in real if option.high is None or x <= option.high]
    return {
        "number": lambda: rng.choice(real),
        "whole": lambda: int(min(rng.choice(ends), _MOST_WORK)),
        "flag": lambda: rng.random() < 0.5,
        "choice": lambda: rng.choice(declaration.choices),
        "names": lambda: rng.choices(names, k=rng.randrange(3)),
        "numbers": lambda: rng.choices(real, k=rng.choice([0, 1, 2, 2, 3, 4])),
    }[declaration.kind]()


def _filter(rng, model):
    method = METHODS[rng.choice(sorted(METHODS) if rng.random() < 0.7 else _WITH_LAPACK)]
    names = [*model["states"], *model.get("parameters", {}), *model["measurements"], "Q", "R"]
    options = {d.name: _option(rng, d, names) for d in declared(method.options)}
    options = {name: value for name, value in options.items() if rng.random() < 0.5}
    for d in (*declared(Gating), *(declared(Arithmetic) if method.traced else ())):
        options |= {d.name: _option(rng, d, names)} if rng.random() < 0.1 else {}
    return {"method": method.id, "options": options}


def _settings(rng, schema, names, definitions):
    """Some of the keys that a JSON schema allows."""
    schema = rng.choice(schema.get("anyOf", [schema]))
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if "properties" in schema:
        chosen = {k: part for k, part in schema["properties"].items() if rng.random() < 0.45}
        found = {k: _settings(rng, part, names, definitions) for k, part in chosen.items()}
        return {k: value for k, value in found.items() if value is not None}
    if schema.get("type") == "array":
        return [_settings(rng, schema["items"], names, definitions) for _ in range(2)]
    low, high = schema.get("minimum", -1e308), schema.get("maximum", 1e308)
    choices = {
        "integer": [n for n in mutate.COUNTS if low <= n <= high],
        "number": [float(x) for x in mutate.EXTREMES if low <= x <= high],
        "string": names,
        "boolean": [True, False],
    }
    return rng.choice(schema.get("enum") or choices.get(schema.get("type"), [None]))


def view(rng, model):
    schema = View.model_json_schema()
    names = [*model["states"], *model["measurements"], "Q", "R", "P0"]
    return _settings(rng, schema, names, schema["$defs"])


def valid(rng):
    """A scenario's whole document, cut short."""
    name = rng.choice(_SMALL if rng.random() < 0.8 else sorted(scenarios()))
    document = create(name, rng.choice(list(scenarios()[name].presets))).document()
    document.setdefault("schedule", {})
    if "data" not in document:
        document["schedule"] |= {"steps": rng.choice([1, 2, 12, 12, 30])}
    for key in ("scoring", "shown_run"):
        document.pop(key, None)
    return document | {"runs": rng.choice([1, 1, 2, 9]), "filters": document["filters"][:1]}


def extreme(rng):
    """A document of the right types, with values that nobody would choose."""
    document = valid(rng)
    model, schedule = document["model"], document["schedule"]
    measured, states = list(model["measurements"]), model["states"]
    if rng.random() < 0.7:
        document["filters"] = [_filter(rng, model)]
    if rng.random() < 0.3:
        document["assumed"] = {key: model[key] for key in ("x0", "P0", "Q", "R")}
    if rng.random() < 0.2:
        schedule |= {"start": 0.0, "dt": float(schedule.get("dt", 1)), "forecast": rng.randrange(3)}
    if rng.random() < 0.1:
        document["scoring"] = {rng.choice(["start", "end"]): 1.0}
    if rng.random() < 0.2:
        sensor = [{"delay": 1.0}, {"delay": [0.0, 2.0]}, {"correlation_time": 1.0}, {"every": 50}]
        sensor += [{"outages": [[0.0, 3.0]]}, {"noise": expression(rng, states, 1)}]
        model["sensors"] = {rng.choice(measured): rng.choice(sensor)}
    if rng.random() < 0.1:
        model["measurements"][measured[0]] = expression(rng, states, 2)
    if rng.random() < 0.1:
        model["dynamics"][0] = expression(rng, states, 2)
    if rng.random() < 0.2:
        rows = range(rng.choice([1, 3, 12]))
        values = {"t": [k * float(schedule.get("dt", 1)) for k in rows]}
        values |= {name: [rng.gauss(1, 1) for _ in rows] for name in [*measured, "other"]}
        role = [{}, {"sigma": {measured[0]: "other"}}, {"truth": {states[0]: "other"}}]
        document["data"] = {"values": mutate.numbers(rng, values)} | rng.choice(role)
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        key = rng.choice(
            [key for key in ("model", "model", "assumed", "schedule") if key in document]
        )
        document[key] = mutate.numbers(rng, document[key])
    return document


def variations(rng, count):
    """One small model and method under many extreme numbers, none of which causes a compile."""
    document = create(rng.choice(_SMALL)).document() | {"runs": 1}
    document = {key: document[key] for key in ("model", "runs")}
    model = document["model"]
    document["schedule"] = {"dt": 1.0 if model["time"] == "discrete" else 0.1, "steps": 3}
    document["filters"] = [_filter(rng, model)]
    if rng.random() < 0.5:
        document["filters"][0]["options"] = {}
    believed = {key: model[key] for key in ("x0", "P0", "Q", "R", "parameters") if key in model}
    for _ in range(count):
        key = rng.choice(["model", "model", "model", "assumed", "assumed", "schedule"])
        part = mutate.numbers(rng, document.get(key, believed))
        yield document | {key: part if rng.random() < 0.6 else mutate.numbers(rng, part)}


def large(rng):
    """A document with every count of one method at its largest, or with a great many steps."""
    document = valid(rng) | {"runs": 1}
    method = METHODS[rng.choice(sorted(METHODS))]
    counts = {d.name: int(d.option.high) for d in declared(method.options) if d.kind == "whole"}
    document["filters"] = [{"method": method.id, "options": counts}] * rng.choice([1, 1, 24])
    key, most = rng.choice(["steps", "forecast"]), limits.DASHBOARD_STEPS
    document["schedule"][key] = rng.choice([2, 5_000, most - 30, limits.STEPS])
    if rng.random() < 0.5:
        model = _wide(rng)
        document = {"model": model, "schedule": {"steps": 3}, "filters": document["filters"][:1]}
    if rng.random() < 0.2:
        values = {name: [1.0, 2.0] for name in document["model"]["measurements"]}
        document["data"] = {"values": values | {"t": [1.0, rng.choice([1e5, 1.9e6])]}}
    return document


def _wide(rng):
    """A model at the limits on its states, its definitions or the length of an expression."""
    n, m = rng.choice([1, 16, limits.STATES]), rng.choice([1, limits.MEASUREMENTS])
    states, count = [f"x{i}" for i in range(n)], rng.choice([1, 1, 30, limits.DEFINITIONS - 1])
    terms = [f"sin({k + 1}*{states[k % n]})" for k in range(rng.choice([1, n, 250]))]
    chain = {f"d{k + 1}": f"sin(d{k})*cos(d{k})" for k in range(count)}
    return {
        "time": rng.choice(["continuous", "discrete"]),
        "states": states,
        "definitions": {"d0": "+".join(terms)} | chain,
        "dynamics": [f"d{count} - {name}/2" for name in states],
        "measurements": {f"y{j}": f"{states[j % n]} + d0" for j in range(m)},
    } | {"x0": [0.1] * n, "P0": [1.0] * n, "Q": [1.0] * n, "R": [1.0] * m}


def query(document):
    """A link to a document, which need not be valid."""
    pairs = [(key, json.dumps(value)) for key, value in document.items() if key != "filters"]
    specs = document.get("filters", [])
    pairs.append(("filters", ",".join(spec["method"] for spec in specs)))
    return urlencode(pairs + [(f"filters.{i}", json.dumps(s)) for i, s in enumerate(specs, 1)])


def broken_query(rng):
    document = extreme(rng)
    if rng.random() < 0.5:
        short = "scenario=pendulum&filters=ekf,ukf&assumed.R=[4]&filters.2.options.alpha=0.5&seed=3"
        return mutate.text(rng, rng.choice([short, "lesson=gain&step=2&revealed=1"]))
    document["view"] = view(rng, document["model"])
    if rng.random() < 0.5:  # these two are not checked until they are used
        typed = {"model": {key: document["model"][key] for key in ("x0", "Q")}}
        document["view"] |= mutate.tree(rng, {"pinned": valid(rng), "typed": typed})
        document.pop(rng.choice(["scenario", "seed"]))
        return query({key: part for key, part in document.items() if key != "preset"})
    filters = document.pop("filters")
    broken = urlencode(
        {k: json.dumps(v) for k, v in mutate.tree(rng, document).items()}, errors="replace"
    )
    return f"{broken}&{query({'filters': filters})}"


def broken_toml(rng, document):
    if rng.random() < 0.7:
        with contextlib.suppress(TypeError, UnicodeError):  # TOML has no None and no surrogates
            return tomli_w.dumps(mutate.tree(rng, document)).encode()
    return mutate.content(rng, tomli_w.dumps(document).encode())


def table(rng):
    if rng.random() < 0.15:
        cells = [*mutate.EXTREMES, None, True, "x", "=1/0", "1,5"]
        book = tables.workbook(log=[["t", "y"], *([k, rng.choice(cells)] for k in range(4))])
        i = rng.randrange(len(book))
        return book if rng.random() < 0.4 else book[:i] + rng.randbytes(1) + book[i + 1 :]
    given = rng.choice(_TABLES)
    return given if rng.random() < 0.1 else mutate.content(rng, given)
