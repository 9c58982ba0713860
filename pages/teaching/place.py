"""Where a class is in a lesson: `lesson=gain&step=2&revealed=1`.

That is a whole link. After a what-if, the changed experiment follows it.
"""

from typing import NamedTuple, Self
from urllib.parse import parse_qsl, quote, urlencode

from estimation import Experiment, InputError, lessons, link
from estimation.lessons.spec import Lesson, Step

_KEYS = ("lesson=", "step=", "revealed=")


class Place(NamedTuple):
    name: str
    lesson: Lesson
    number: int = 1
    revealed: bool = False

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.number - 1]

    @property
    def experiment(self) -> Experiment:
        return self.lesson.experiment(self.number)

    @property
    def path(self) -> str:
        return "/" if self.step.page == "run" else f"/{self.step.page}"

    @property
    def asking(self) -> bool:
        return bool(self.step.ask) and not self.revealed

    @property
    def last(self) -> bool:
        return self.number == len(self.lesson.steps)

    @property
    def query(self) -> str:
        keys = {"lesson": self.name, "step": self.number}
        return urlencode(keys | ({"revealed": 1} if self.revealed else {}), quote_via=quote)

    def query_with(self, experiment: Experiment) -> str:
        own = link.encode(experiment)
        return self.query if own == link.encode(self.experiment) else f"{self.query}&{own}"

    def at(self, number: int, *, revealed: bool = False) -> Self:
        return self._replace(number=number, revealed=revealed)

    def moved(self, move: object) -> tuple[Self | None, bool]:
        """The place after a button or key, and whether its experiment and page start afresh."""
        if move == "leave":
            return None, False
        new = (
            self.forward() if move == "forward" else self.backward() if move == "backward" else self
        )
        return new, move == "again" or new.number != self.number

    def forward(self) -> Self:
        if self.asking:
            return self.at(self.number, revealed=True)
        return self if self.last else self.at(self.number + 1)

    def backward(self) -> Self:
        if self.revealed and self.step.ask:
            return self.at(self.number)
        return self if self.number == 1 else self.at(self.number - 1, revealed=True)


def split(query: str) -> tuple[Place | None, str]:
    """The link's place in a lesson, if it has one, and the rest of the link."""
    pairs = query.split("&")
    given = dict(parse_qsl("&".join(pair for pair in pairs if pair.startswith(_KEYS))))
    if "lesson" not in given:
        return None, query
    lesson, number = lessons.lesson(given["lesson"]), given.get("step", "1")
    if number not in [str(i + 1) for i in range(len(lesson.steps))]:
        raise InputError("step", f"this lesson has steps 1 to {len(lesson.steps)}")
    place = Place(given["lesson"], lesson, int(number), given.get("revealed", "0") != "0")
    return place, "&".join(pair for pair in pairs if not pair.startswith(_KEYS))
