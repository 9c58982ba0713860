"""Small random changes to valid input. `rng` is a `random.Random`."""

import json
import re
from copy import deepcopy

EXTREMES = [0, 0.0, -0.0, 1, -1, 2, 0.5, 1e-9, 1e9, 1e16, 1e-160, 1e160, -1e160, 1e-300, 9e299]
EXTREMES += [1e308, -1e308, 1e-308, 5e-324]
COUNTS = [0, 1, 2, 3, -1, 65, 2**31, 2**63 - 1, 2**64, 10**400]
WORDS = ["", " ", "x", "t", "pi", "nan", "-inf", "1e999", "²", "٣", "é", "\0", "\n", "\ud800", "💥"]
WORDS += ["a.b", "a,b", "<b>", "$", "\\", "%", "{0}", "'", '"', "x" * 81, "9" * 5000, "ekf", "draw"]
SHAPES = [None, True, [], {}, [[]], [None], [1, "x"], {"": {}}, {"x": 1}, [[1, 2], [3]], [0] * 70]
SHAPES += [json.loads("[" * 100 + "]" * 100)]
ODD = [*EXTREMES, *COUNTS, *WORDS, *SHAPES, float("nan"), float("inf")]
_PIECES = [*WORDS, *map(repr, EXTREMES), *"()[]{}=&.,;:-+*/^#\t\r", "[" * 2000, "\ufeff", "%00"]
_PIECES += ["null", "2024-01-01", "0x" + "f" * 5000, "0" * 5000]


def text(rng, given):
    tokens = re.findall(r"\d+\.?\d*|\w+|.", given, re.DOTALL) or [""]
    for _ in range(rng.choice([1, 1, 2, 4])):
        i = rng.randrange(len(tokens))
        span = slice(i, i + rng.choice([1, 1, 3, 12, len(tokens)]))
        match rng.randrange(6):
            case 0:
                tokens[span] = [""]
            case 1:
                tokens[span] *= rng.choice([2, 3, 30]) if len(tokens) < 3000 else 1
            case 2:
                tokens[i] = rng.choice(tokens)
            case 3:
                tokens.insert(i, rng.choice(_PIECES))
            case 4:
                tokens[i] = rng.choice(_PIECES)
            case 5:
                numbers = [k for k, token in enumerate(tokens) if token[:1].isdigit()]
                tokens[rng.choice(numbers or [i])] = repr(rng.choice(EXTREMES + COUNTS))
    return "".join(tokens)


def content(rng, given):
    """A file's bytes, changed as text or as bytes."""
    if rng.random() < 0.8:
        encoding = rng.choice(["utf-8"] * 8 + ["utf-16", "cp1252"])
        return text(rng, given.decode(errors="replace")).encode(encoding, errors="replace")
    i = rng.randrange(len(given) + 1)
    return given[:i] + rng.randbytes(rng.randrange(4)) + given[i + rng.choice([1, 9, len(given)]) :]


def _places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _places(node[key])


def tree(rng, given):
    """Plain data with one part dropped, renamed, or replaced by anything."""
    root = [deepcopy(given)]
    places = list(_places(root))
    parent, key = rng.choice(places[1:] or places)
    old, how = parent[key], rng.randrange(6)
    if how == 0 and parent is not root:
        del parent[key]
    elif how == 1 and isinstance(parent, dict):
        parent[rng.choice(WORDS)] = parent.pop(key)
    elif how == 2:
        other, its = rng.choice(places)
        parent[key] = deepcopy(other[its])
    elif how < 5 and isinstance(old, str):
        parent[key] = text(rng, old)
    elif how < 5 and type(old) in (int, float):
        parent[key] = rng.choice(COUNTS if type(old) is int else EXTREMES)
    else:
        parent[key] = deepcopy(rng.choice(ODD))
    return root[0]


def numbers(rng, given):
    """Plain data with a real number, or all those of one list, made extreme."""
    root = [deepcopy(given)]
    places = [(parent, key) for parent, key in _places(root) if type(parent[key]) is float]
    if places:
        parent, key = rng.choice(places)
        value, whole = float(rng.choice(EXTREMES)), isinstance(parent, list) and rng.random() < 0.4
        for place in range(len(parent)) if whole else [key]:
            parent[place] = value
    return root[0]
