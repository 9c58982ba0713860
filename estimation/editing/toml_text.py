"""An experiment's sections as TOML for editing by hand, and where a key lies in such text."""

import json
import re
from typing import Any

from ..layers import Document
from .form import number_text

_WIDTH = 60


def show(sections: Document) -> str:
    """One key on a line where it fits; `tomli_w` would give every number a line of its own."""
    return "\n".join(
        f"[{name}]\n" + "".join(map(_assignment, section.items()))
        for name, section in sections.items()
    )


def _assignment(item: tuple[str, Any]) -> str:
    key, value = _key(item[0]), item[1]
    line = f"{key} = {_value(value)}\n"
    if len(line) <= _WIDTH:
        return line
    if isinstance(value, dict):
        return "".join(f"{key}.{_key(name)} = {_value(entry)}\n" for name, entry in value.items())
    if isinstance(value, list) and isinstance(value[0], str | list):
        return f"{key} = [\n" + "".join(f"  {_value(entry)},\n" for entry in value) + "]\n"
    return line


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_key(name)} = {_value(entry)}" for name, entry in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return number_text(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def line_of(text: str, key: str, problem: str) -> int | None:
    """The line that an error is most likely about: its key's, or that of the text it quotes."""
    if stated := re.search(r"\(at line (\d+)", problem):
        return int(stated[1])
    lines = [line.partition("#")[0] for line in text.rstrip().split("\n")]
    if "(at end of document)" in problem:
        return len(lines)
    path = re.sub(r"(?<=dynamics)\..*", "", key)  # a list, which does not name its states
    patterns = [rf'(^|[\[{{,.])\s*"?{re.escape(p)}"?\s*[=.\]]' for p in path.split(".") if p]
    if quoted := re.match(r"cannot read '(.*)': |unknown key '(.*?)';", problem):
        said = re.escape(quoted[1] or quoted[2] or "")
        patterns.append(f"[\"']{said}" if quoted[1] else rf"\b{said}\b")
    found = None
    for pattern in patterns:
        later = (i for i in range(found or 0, len(lines)) if re.search(pattern, lines[i]))
        found = next(later, found)
    return None if found is None else found + 1
