"""The import rules, and the manual against the product."""

import ast
import importlib.util
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

import estimation
from scripts import reference
from tests.support.browser import ROOT

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WEB = ("app", "pages", "dash", "flask", "plotly", "waitress")
# Which modules may not import which.
FORBIDDEN = {
    "estimation": (*WEB, "tests", "benchmarks"),
    "estimation.model": ("estimation.filters", "estimation.experiment", "estimation.analysis"),
    "estimation.filters": ("estimation.experiment", "estimation.analysis", "estimation.world"),
    "estimation.smoothers": ("estimation.experiment", "estimation.analysis", "estimation.world"),
    "estimation.simulate": ("estimation.filters", "estimation.runner"),
    "pages": ("estimation.filters", "estimation.smoothers", "estimation.commands", "scipy"),
}


def imports():
    for path in [ROOT / "app.py", *ROOT.glob("estimation/**/*.py"), *ROOT.glob("pages/**/*.py")]:
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((".".join(parts), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and (len(parts) > 1 or not node.level):
                relative = "." * node.level + (node.module or "")
                base = importlib.util.resolve_name(relative, ".".join(parts[:-1]))
                yield from ((".".join(parts), f"{base}.{alias.name}") for alias in node.names)


def inside(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def test_imports_follow_the_architecture():
    broken = [
        (module, imported)
        for module, imported in imports()
        for package, forbidden in FORBIDDEN.items()
        if inside(module, package) and inside(imported, *forbidden)
    ]
    assert broken == []


def test_the_compiler_knows_nothing_else_of_the_library():
    used = {name for module, name in imports() if inside(module, "estimation.compiler")}
    assert all(inside(name, "estimation.compiler") for name in used if inside(name, "estimation"))


def test_every_import_is_a_listed_dependency():
    listed = set(re.findall(r"(?m)^[\w-]+", (ROOT / "requirements.txt").read_text()))
    listed |= {"distributed", "dask"}  # the optional extra
    ours = {"estimation", "pages", *sys.stdlib_module_names}
    distributions = packages_distributions()
    for name in {imported.split(".")[0] for _, imported in imports()} - ours:
        assert listed & {d.lower().replace("_", "-") for d in distributions[name]}, name


def test_the_reference_pages_are_current():
    stale = [
        path.name for path, text in reference.pages().items() if path.read_text("utf-8") != text
    ]
    assert not stale, "run `python -m scripts.reference`"


def blocks(path, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", path.read_text("utf-8"))


@pytest.mark.parametrize("path", MANUAL, ids=lambda path: path.name)
def test_the_manual_has_no_dead_link_and_no_broken_toml(path):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`|\$[^$]*\$", "", path.read_text("utf-8"))
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
        assert (path.parent / target).exists(), target
    for text in blocks(path, "toml"):
        tomllib.loads(text)


def test_the_experiment_file_in_the_manual_runs():
    document = tomllib.loads(blocks(ROOT / "docs" / "experiment-file.md", "toml")[0])
    result = estimation.run(estimation.Experiment.resolve(document))
    assert [outcome.label for outcome in result.outcomes] == ["EKF", "UKF, small R"]


@pytest.mark.parametrize("path", MANUAL, ids=lambda path: path.name)
def test_python_in_the_manual_runs(path, capsys):
    names = {}
    for text in blocks(path, "python"):
        if not re.search(r"\.(toml|csv)\"|serve\(", text):  # these need the reader's own files
            exec(text, names)
            assert "print(" not in text or capsys.readouterr().out
