"""A lesson's text: plain words, with mathematics between dollar signs.

Lessons are passed around, so a formula may use only commands that draw symbols.
"""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from .. import limits
from ..errors import InputError, unknown

_COMMANDS = r"""
    alpha beta gamma delta epsilon varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
    tau phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega
    hat bar tilde dot ddot vec widehat overline mathrm mathbf mathsf mathcal mathbb text
    frac tfrac sqrt sum prod int partial nabla infty top prime ell
    exp log ln sin cos tan arctan det min max lim operatorname
    cdot times pm mp approx sim propto equiv ne neq le leq ge geq ll gg in mid
    to leftarrow rightarrow Rightarrow dots ldots cdots left right langle rangle quad
    , ; ! { } | %
"""
_KNOWN = [f"\\{name}" for name in (*_COMMANDS.split(), " ")]
_DOLLAR = re.compile(r"(?<!\\)\$")
# Markdown carries a formula to the page, and must find no link or tag in it.
_SPELT_OUT = str.maketrans({"[": r"\lbrack ", "]": r"\rbrack ", "<": r"\lt ", ">": r"\gt "})


def pieces(text: str) -> list[str]:
    """Words and formulas by turns, beginning with words."""
    parts = _DOLLAR.split(" ".join(text.split()))
    if len(parts) % 2 == 0:
        raise InputError("", r"a $ opens a formula that is not closed; a dollar sign is \$")
    return [_formula(p) if i % 2 else p.replace(r"\$", "$") for i, p in enumerate(parts)]


def _formula(tex: str) -> str:
    if not tex.strip():
        raise InputError("", "a formula is empty; put it between single dollar signs")
    for command in re.findall(r"\\(?:[A-Za-z]+|.|$)", tex):
        if command not in _KNOWN:
            raise InputError("", unknown("command", command, _KNOWN))
    bare, depth = re.sub(r"\\.", "", tex), 0
    if odd := re.search(r"[`#&%@]|:/|www\.", bare):
        raise InputError("", f"a formula may not hold {odd[0]}")
    for brace in re.findall("[{}]", bare):
        depth += 1 if brace == "{" else -1
        if depth < 0:
            break
    if depth:
        raise InputError("", f"the braces of ${tex:.60}$ do not match")
    return tex.translate(_SPELT_OUT)


def _checked(text: str) -> str:
    # In double quotes TOML reads \t, \b, \f and \r as control characters.
    if re.search(r"[\x08\x0c\r]|\t(?=[a-z])(?<=\S\t)", text):
        raise InputError("", "text with a backslash belongs in single quotes, '''like this'''")
    pieces(text)
    return text


Prose = Annotated[str, Field(max_length=limits.LESSON_TEXT), AfterValidator(_checked)]
