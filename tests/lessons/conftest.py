import pytest

from estimation import lessons
from tests.support.lessons import steps_of


@pytest.fixture
def taught():
    """Gives a lesson's steps, or a slice of them, and sees that each has its numbers checked."""
    given = []

    def steps(name, part=slice(None)):
        given.extend(found := steps_of(name)[part])
        return found

    yield steps
    assert [step.step.title for step in given if not step.checked] == []


@pytest.fixture
def folder(tmp_path):
    """A lecturer's own."""
    lessons.use_folder(tmp_path)
    yield tmp_path
    lessons.use_folder(None)
