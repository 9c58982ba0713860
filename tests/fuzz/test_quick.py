"""The first few cases of each kind. `python -m tests.fuzz` runs many more."""

import pytest

from tests.fuzz.targets import TARGETS, case

_CHEAP = {"expressions": 150, "tables": 60, "homework": 40, "addresses": 60, "arguments": 20}
_CASES = dict.fromkeys(TARGETS, 2) | _CHEAP | {"files": 10, "links": 10, "extremes": 6}
del _CASES["sizes"]  # it leaves slow work running, and needs the campaign's cap on memory


@pytest.mark.parametrize("name", _CASES)
def test_bad_input_ends_in_a_result_or_a_message(name):
    for seed in range(_CASES[name]):
        case(name, seed, lambda *shown, seed=seed: print(seed, ascii(shown)[:2000]))
