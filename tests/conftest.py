import gc

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup():
    """Importing `app` freezes the collector, and Hypothesis then misjudges its own state."""
    gc.unfreeze()
