"""A built-in lesson's steps, for testing what they say."""

import re
from decimal import Decimal
from functools import cached_property

import numpy as np
import pytest

import estimation
from estimation import lessons
from estimation.analysis.errors import series

# A digit in a subscript or a power belongs to its symbol.
_NUMBER = re.compile(r"(?<![\w.^])−?\d+(?:\.\d+)?(?:e-\d+)?")


def about(value, within=0.1):
    """For a number that the text gives roughly."""
    return lambda quoted: value == pytest.approx(quoted, rel=within)


def under(value):
    return lambda quoted: np.all(value < quoted)


def over(value):
    return lambda quoted: np.all(value > quoted)


class Taught:
    def __init__(self, lesson, number):
        self.step, self.experiment = lesson.steps[number - 1], lesson.experiment(number)
        self.model, self.schedule = self.experiment.model, self.experiment.schedule
        self.filters = self.experiment.resolved_filters
        self.beliefs = [filter.spec for filter in self.filters]
        self.checked = False

    @cached_property
    def shown(self):
        """The run that the class sees."""
        return estimation.run(self.experiment.changed(runs=1))

    def details(self, i=0):
        return self.shown.outcomes[i].track.record.details

    def sigmas(self, state):
        return [outcome.series[state].sigma[0] for outcome in self.shown.outcomes]

    def tracks(self, runs, **changes):
        """Independent runs, of which the first is the one shown."""
        experiment = self.experiment.changed(**changes)
        sample = estimation.sample(experiment, range(runs))
        tracks = [estimation.track(filter, sample) for filter in experiment.resolved_filters]
        assert not any(track.failures for track in tracks)
        return sample, tracks

    def runs(self, state, runs=200, **changes):
        """Each filter's series of this state."""
        sample, tracks = self.tracks(runs, **changes)
        return [series(track, sample)[state] for track in tracks]

    def with_filter(self, number, **keys):
        filters = self.experiment.document()["filters"]
        filters[number - 1] |= keys
        return filters

    def quotes(self, values):
        """Every number in the step's words, with what it stands for; a tuple if several things.

        A whole number must be exact, and any other right to its last digit.
        """
        assert set(_NUMBER.findall(f"{self.step.ask} {self.step.answer}")) == set(values)
        for text, meanings in values.items():
            quoted = Decimal(text.replace("−", "-"))
            slack = 0.5 * 10.0 ** quoted.as_tuple().exponent if "." in text else 1e-12
            for value in meanings if isinstance(meanings, tuple) else [meanings]:
                if callable(value):
                    assert value(float(quoted)), (self.step.title, text)
                else:
                    expected = pytest.approx(float(quoted), rel=1e-9, abs=slack)
                    assert value == expected, (self.step.title, text, value)
        self.checked = True


def steps_of(name):
    lesson = lessons.lesson(name)
    return [Taught(lesson, number) for number in range(1, len(lesson.steps) + 1)]
