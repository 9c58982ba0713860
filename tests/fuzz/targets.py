"""The kinds of case. Each draws its input from `rng`, and shows it to `note` before using it."""

import contextlib
import io
import tempfile
import tomllib
from functools import cache, partial
from pathlib import Path
from random import Random
from unittest.mock import patch

import tomli_w

from app import server
from estimation import InputError, create, lessons, run
from estimation.__main__ import main
from estimation.files import decode
from estimation.homework import examining
from estimation.homework.assigning import assign
from estimation.homework.key import load_key
from estimation.model.latex import jacobians, typeset
from estimation.table import Layout, read_table
from tests.fuzz import dashboard, inputs, mutate


@contextlib.contextmanager
def _folder(note, files):
    note(files)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, content in files.items():
            Path(name).write_bytes(content)
        yield Path(folder)


def _command(note, *arguments):
    note(arguments)
    said = io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
    assert status in (0, 2) and said.getvalue()


def _run(note, content, command="run", **others):
    outputs = ["--csv", "a.csv", "--full-csv", "b.csv"] if command == "run" else []
    with _folder(note, {"a.toml": content} | others):
        _command(partial(note, content), command, "a.toml", "--json", "a.json", *outputs)


def expressions(rng, note):
    text = inputs.expression(rng, ["z", "v"], rng.choice([2, 3, 4]))
    text = mutate.text(rng, text) if rng.random() < 0.3 else text
    note(text)
    with contextlib.suppress(InputError):
        equations = create("falling-body", model={"dynamics": ["v", text]}).world.equations
        assert typeset(equations) and jacobians(equations)


def files(rng, note):
    _run(note, inputs.broken_toml(rng, inputs.extreme(rng)))


def extremes(rng, note):
    _run(note, tomli_w.dumps(inputs.extreme(rng)).encode(), rng.choice(["run"] * 7 + ["tune"]))


def methods(rng, note):
    for document in inputs.variations(rng, 25):
        note(document)
        with contextlib.suppress(InputError):
            result = run(create(**document))
            assert result.summary() and len(result.full_frame())


def tables(rng, note):
    content = inputs.table(rng)
    note(content)
    with contextlib.suppress(InputError):
        table = read_table(content, Layout.read({}))
        for name in table.names[:4]:
            for read in (table.kind, table.numbers, table.instants):
                with contextlib.suppress(InputError):
                    read(name)
        data = {"file": "log", "time": table.names[0], "columns": {"y": table.names[-1]}}
        document = {"scenario": rng.choice(["random-walk", "falling-body"]), "data": data}
        _run(note, tomli_w.dumps(document).encode(), log=content)


def lesson_files(rng, note):
    given = tomllib.loads((lessons.BUILT_IN / "gain.toml").read_text("utf-8"))
    with _folder(note, {"own.toml": inputs.broken_toml(rng, given)}) as folder:
        lessons.use_folder(folder)
        try:
            dashboard.Tab(note, "/lessons", "").update()
            for place in ("step=1", "step=2&revealed=1"):
                dashboard.Tab(note, "/", f"lesson=own&{place}").update()
        finally:
            lessons.use_folder(None)


@cache
def _homework():
    """The key and one student's file."""
    with _folder(len, {}) as folder:
        assign(create("falling-body"), 1, chance=Random(0)).write(
            folder / "out", folder / "key.toml"
        )
        return (folder / "key.toml").read_bytes(), next((folder / "out").iterdir()).read_bytes()


def homework(rng, note):
    """Marking is called directly, since its worker process would hide an exception."""
    given = dict(zip(("key", "file"), _homework(), strict=True))
    name = rng.choice(list(given))
    given[name] = inputs.broken_toml(rng, tomllib.loads(given[name].decode()))
    with _folder(note, given), contextlib.suppress(InputError):
        key = load_key("key")
        examining.examine(key, key.students[0], examining.read(decode(given["file"])))
        examining.reference(key, key.students[0])


def assignments(rng, note):
    document = inputs.extreme(rng)
    with _folder(note, {"a.toml": tomli_w.dumps(document).encode(), "a.csv": inputs.table(rng)}):
        who = rng.choice([["--count", "2"], ["--names", "a.csv", "--column", "y"]])
        _command(note, "assign", "a.toml", "--out", "out", "--vary", rng.choice(["1", "1e3"]), *who)


def arguments(rng, note):
    """Never the server or a scheduler, and no path outside the folder."""
    line = rng.choice(
        [
            "run a.toml --csv a.csv --json a.json",
            "tune a.toml --json a.json",
            "assign a.toml --count 2 --out out --key new.toml --vary 2",
            "assign a.toml --names a.toml --out out",
            "mark key.toml missing --csv marks.csv --seconds 5",
        ]
    ).split()
    odd = [*mutate.WORDS, *map(str, mutate.COUNTS), ".", "a.toml", "a.toml/b", "no/such", "loop"]
    line[rng.randrange(1, len(line))] = rng.choice([w for w in odd if w not in ("\0", "\ud800")])
    given = {"a.toml": b'scenario = "random-walk"', "key.toml": _homework()[0]}
    with _folder(note, given):
        Path("loop").symlink_to("loop")
        _command(note, *line)


def addresses(rng, note):
    """Every route of the server, Dash's own included, with a wrong path or body."""
    rule = rng.choice(sorted(server.url_map.iter_rules(), key=str))
    words = ["dash", "plotly", "nothing", "a.js", "a.v1m2.js", "é", "%00", "x" * 300, "a/b"]
    parts = [rng.choice(words) if "<" in part else part for part in rule.rule.split("/")]
    body = rng.choice(["", "{", "{}", "[]", "null", '{"output": "a.b"}', '{"output": 1}'])
    method = rng.choice(sorted(rule.methods))
    note(method, "/".join(parts), body)
    client = server.test_client()
    with client.open(
        "/".join(parts), method=method, data=body, content_type="application/json"
    ) as got:
        assert got.status_code < 500


TARGETS = {
    target.__name__: target
    for target in (
        *(expressions, files, extremes, tables, lesson_files, homework, assignments, arguments),
        *(dashboard.links, dashboard.pages, dashboard.edits, dashboard.requests, dashboard.uploads),
        *(dashboard.sizes, dashboard.views, methods, addresses),
    )
}


def case(name, seed, note):
    # An exception in a route then reaches the caller, in place of a status of 500.
    with patch.dict(server.config, PROPAGATE_EXCEPTIONS=True):
        TARGETS[name](Random(f"{name} {seed}"), note)
