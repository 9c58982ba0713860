"""Reads an expression into a SymPy tree. The text is never run: models arrive in links."""

import ast
import math
import re
from collections.abc import Collection
from functools import reduce

import sympy

from .. import limits
from ..errors import InputError, unknown
from .functions import CALLABLE, AtMost, Both, Either, Less, Own, Where

RESERVED = frozenset({"t", "pi", "and", "or", *CALLABLE})
NAME = re.compile(r"[^\W\d]\w*")
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME.pattern})"
    r"|(?P<operator>\*\*|<=|>=|[-+*/^(),<>−×·])|(?P<other>\S))"
)
_SPELLINGS = {"^": "**", "−": "-", "×": "*", "·": "*"}
_INSTEAD = {
    "[": "; use ( ) for brackets, and give each state a name, such as x1",
    ".": "; functions have no prefix, as in sin(x)",
    "=": "; give the right-hand side alone, and compare with <, <=, > or >=",
    "%": "; write mod(a, b)",
    "|": "; write abs(x)",
}
# SymPy computes with whole numbers exactly, which for huge ones would take for ever.
_EXACT_BITS, _EXACT_POWER = 64, 100


def parse(text: str, names: Collection[str], *, condition: bool = False) -> sympy.Expr:
    """The value of `text` in terms of `names`, t and pi; or its truth, if it is a `condition`."""
    if len(text) > limits.EXPRESSION_LENGTH:
        raise InputError(
            "", f"an expression may have {limits.EXPRESSION_LENGTH} characters at most"
        )
    try:
        source, words = _tokenise(text)
        reader = _Reader(words, names)
        tree = ast.parse(source, mode="eval").body
        expression = reader.truth(tree, 0) if condition else reader.value(tree, 0)
        if _sizes(expression)[1] > limits.DERIVATIVE_SIZE:
            size = f"more than {limits.DERIVATIVE_SIZE:,} operations"
            raise InputError("", f"its derivative would have {size}; name its parts in definitions")
        return expression
    except SyntaxError:
        problem = "its brackets do not match"
        if text.count("(") == text.count(")"):
            problem = "it is incomplete, or an operator is out of place"
    except (RecursionError, MemoryError):
        problem = "it is nested too deeply"
    except InputError as error:
        problem = error.problem
    raise InputError("", f"cannot read '{text[:80]}': {problem}")


def _tokenise(text: str) -> tuple[str, list[str]]:
    """Python source in which word i (a name or number) is `_i`, so that `lambda` is a name."""
    pieces: list[str] = []
    words: list[str] = []
    operand = ""  # the previous token, if it ended an operand
    brackets = 0
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        token, column = match[kind], match.start(kind) + 1
        if kind == "other":
            hint = _INSTEAD.get(token, "")
            raise InputError("", f"'{token}' at character {column} is not allowed{hint}")
        brackets += (token == "(") - (token == ")")
        _check_depth(brackets)
        is_word = kind != "operator" and token not in ("and", "or")
        if operand and (is_word or (token == "(" and not NAME.fullmatch(operand))):
            hint = f"write {operand}*{token}"
            raise InputError("", f"an operator is missing at character {column}; {hint}")
        if is_word:
            pieces.append(f"_{len(words)}")
            words.append(token)
        else:
            pieces.append(_SPELLINGS.get(token, token))
        operand = token if is_word or token == ")" else ""
    return " ".join(pieces), words


class _Reader:
    def __init__(self, words: list[str], names: Collection[str]) -> None:
        self.words, self.names = words, names

    def value(self, node: ast.expr, depth: int) -> sympy.Expr:
        _check_depth(depth)
        match node:
            case ast.Name(placeholder):
                return self._word(self.words[int(placeholder[1:])])
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                value = self.value(operand, depth + 1)
                return -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                terms = self._chain(node, ast.Add, ast.Sub, depth)
                return _tame(sympy.Add(*[-term if minus else term for term, minus in terms]))
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                factors = self._chain(node, ast.Mult, ast.Div, depth)
                return _tame(sympy.Mul(*[1 / part if over else part for part, over in factors]))
            case ast.BinOp(left, ast.Pow(), right):
                base, exponent = self.value(left, depth + 1), self.value(right, depth + 1)
                if exponent.is_Number and abs(exponent) > limits.POWER:
                    raise InputError("", f"a power may be {limits.POWER} at most")
                return _tame(base ** _inexact(exponent))
            case ast.Call(ast.Name(placeholder), arguments, []):
                return self._call(self.words[int(placeholder[1:])], arguments, depth + 1)
            case ast.Compare() | ast.BoolOp():
                raise InputError("", "a comparison belongs in where(condition, a, b)")
            case ast.Tuple():
                raise InputError("", "a comma is out of place; decimals are written 1.5")
        raise SyntaxError

    def truth(self, node: ast.expr, depth: int) -> sympy.Expr:
        _check_depth(depth)
        match node:
            case ast.BoolOp(op, parts):
                join = Both if isinstance(op, ast.And) else Either
                return reduce(join, [self.truth(part, depth + len(parts)) for part in parts])
            case ast.Compare(left, ops, others):
                sides = [self.value(side, depth + len(ops)) for side in (left, *others)]
                return reduce(Both, map(_compare, sides, ops, sides[1:]))
        raise InputError("", "a condition is needed, such as x > 0")

    def _chain(
        self, node: ast.expr, direct: type, inverse: type, depth: int
    ) -> list[tuple[sympy.Expr, bool]]:
        """The operands of a + b − c or a * b / c, which `ast` nests but a reader does not."""
        parts = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, (direct, inverse)):
            parts.append((node.right, isinstance(node.op, inverse)))
            node = node.left
        parts.append((node, False))
        return [(self.value(part, depth + 1), inverted) for part, inverted in reversed(parts)]

    def _word(self, word: str) -> sympy.Expr:
        if not NAME.fullmatch(word):
            exact = word.isdigit() and len(word) < 19
            return _tame(sympy.Integer(word) if exact else sympy.Float(float(word)))
        if word in CALLABLE:
            raise InputError("", f"{word} is a function; write {word}(…)")
        if word == "pi":
            return sympy.pi
        known = [*self.names, "t", "pi"]
        if word not in known:
            if word[-1] in "²³" and word[:-1] in known:
                raise InputError("", f"write {word[:-1]}^{'²³'.index(word[-1]) + 2} for {word}")
            raise InputError("", unknown("name", word, known))
        return sympy.Symbol(word)

    def _call(self, name: str, arguments: list[ast.expr], depth: int) -> sympy.Expr:
        if name in self.names or name in ("t", "pi"):
            raise InputError("", f"{name} is not a function; write {name}*(…) to multiply")
        if name == "ln":
            raise InputError("", "write log(…) for the natural logarithm")
        if name not in CALLABLE:
            raise InputError("", unknown("function", name, CALLABLE))
        build, count = CALLABLE[name]
        if len(arguments) != count:
            raise InputError("", f"{name} takes {count} argument(s), not {len(arguments)}")
        values = [
            self.truth(argument, depth)
            if build is Where and i == 0
            else self.value(argument, depth)
            for i, argument in enumerate(arguments)
        ]
        return _tame(build(*map(_inexact, values)) if name == "exp" else build(*values))


def _sizes(node: sympy.Expr) -> tuple[int, int]:
    """The operations in an expression, and about how many its derivative has."""
    parts = [_sizes(argument) for argument in node.args]
    size, inner = 1 + sum(size for size, _ in parts), [slope for _, slope in parts if slope]
    # The chain and product rules repeat the whole for each operand that varies.
    return size, int(node.is_Symbol) + sum(inner) + (0 if node.is_Add else size * len(inner))


def _check_depth(depth: int) -> None:
    if depth > limits.EXPRESSION_DEPTH:
        raise InputError("", f"it is nested more than {limits.EXPRESSION_DEPTH} levels deep")


def _compare(left: sympy.Expr, op: ast.cmpop, right: sympy.Expr) -> sympy.Expr:
    relation = Less if isinstance(op, ast.Lt | ast.Gt) else AtMost
    return relation(left, right) if isinstance(op, ast.Lt | ast.LtE) else relation(right, left)


def _inexact(exponent: sympy.Expr) -> sympy.Expr:
    large = [
        n for n in exponent.atoms(sympy.Rational) if max(abs(n), abs(n.p) / 1e3) > _EXACT_POWER
    ]
    return exponent.xreplace({n: sympy.Float(n) for n in large})


def _tame(expression: sympy.Expr) -> sympy.Expr:
    """Refuse constants that no float can hold, and make the very long exact ones floats."""
    numbers = expression.atoms(sympy.Number)
    if expression.has(sympy.zoo, sympy.nan):
        raise InputError("", "it divides by zero, or takes the logarithm of zero")
    if expression.has(sympy.I):
        raise InputError("", "a constant in it is not a real number")
    if not all(math.isfinite(float(number)) for number in numbers):
        raise InputError("", "a number in it is too large")
    if expression.is_number and not expression.has(Own):
        value = complex(expression)
        if value.imag or not math.isfinite(value.real):
            raise InputError("", "a constant in it is too large, or not a real number")
    long = [n for n in numbers if n.is_Rational and max(abs(n.p), n.q).bit_length() > _EXACT_BITS]
    return expression.xreplace({number: sympy.Float(number) for number in long})
