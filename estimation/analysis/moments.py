"""Sums that give a mean and its confidence interval, and that add up across blocks of runs."""

from typing import NamedTuple, Self

import numpy as np

from ..compiler import Array, Number

LEVEL = 0.05  # every interval is two-sided and misses this often


class Interval(NamedTuple):
    value: Number
    low: Number
    high: Number


class Moments(NamedTuple):
    runs: Array
    total: Array
    squares: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        """Along the first axis, leaving NaN out."""
        with np.errstate(all="ignore"):
            total = values.sum(axis=0)
            runs = np.full(np.shape(total), float(len(values)))
            if np.isnan(total).any():
                absent = np.isnan(values)
                values = np.where(absent, 0.0, values)
                runs, total = runs - absent.sum(axis=0), values.sum(axis=0)
            return cls(runs, total, np.einsum("i...,i...->...", values, values))

    def at(self, *index: int | slice) -> "Moments":
        return Moments(*[leaf[index] for leaf in self])

    @property
    def mean(self) -> Array:
        with np.errstate(all="ignore"):
            return self.total / self.runs

    @property
    def rms(self) -> Array:
        with np.errstate(all="ignore"):
            return np.sqrt(self.squares / self.runs)

    @property
    def standard_error(self) -> Array:
        with np.errstate(all="ignore"):
            scatter = np.maximum(self.squares - self.total * self.mean, 0)
            return np.sqrt(scatter / (self.runs * (self.runs - 1)))

    def interval(self) -> Interval:
        """Student's interval for the mean."""
        reach = _student(self.runs) * self.standard_error
        with np.errstate(all="ignore"):
            return Interval(self.mean, self.mean - reach, self.mean + reach)

    def positive_interval(self, value: Number) -> Interval:
        """For a mean of squares, which is skewed: a chi-square with the scatter that was seen."""
        from scipy.special import ndtr

        with np.errstate(all="ignore"):
            relative = np.where(self.total > 0, self.standard_error / self.mean, 0.0)
            # No scatter of positive values exceeds their mean, unless its square overflowed.
            dof = 2 / np.fmin(np.maximum(relative, 1e-7), 1.0) ** 2
        # The scatter is itself an estimate, so the tails are Student's.
        return chi_square_interval(value, dof, 2 * ndtr(-_student(self.runs)))


def chi_square_band(dof: Number, level: Number = LEVEL) -> tuple[Number, Number]:
    """Where χ² / dof lies, but for this share of cases."""
    from scipy.special import gammainccinv, gammaincinv

    with np.errstate(all="ignore"):
        half = np.asarray(dof) / 2
        return gammaincinv(half, level / 2) / half, gammainccinv(half, level / 2) / half


def chi_square_interval(value: Number, dof: Number, level: Number = LEVEL) -> Interval:
    """For the mean of something that is a multiple of χ², from one value of it."""
    low, high = chi_square_band(dof, level)
    with np.errstate(all="ignore"):
        return Interval(value, value / high, value / low)


def _student(runs: Array) -> Array:
    from scipy.special import stdtrit

    return stdtrit(np.where(runs > 1, runs - 1, np.nan), 1 - LEVEL / 2)
