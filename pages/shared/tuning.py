"""The controls for one model's numbers: P0, Q, R, the prior mean and the parameters."""

from typing import Any, NamedTuple

import numpy as np

from estimation.layers import Document
from estimation.linalg import Matrix, Vector
from estimation.model.spec import ModelSpec, matrix

from .controls import Item, Number, Numbers, Write, at
from .scales import Linear, Log, around
from .words import title, variance_unit

SYMBOLS = {"P0": "P₀", "Q": "Q", "R": "R"}
_DECADES = {"P0": (-4, 4), "Q": (-6, 3), "R": (-4, 4)}  # of each slider; the box takes any value
_MEANING = {
    "P0": "Variance of the prior",
    "Q": "Process noise: a spectral density, or a variance per step for a discrete model",
    "R": "Variance of the measurement noise",
}


class Tuned(NamedTuple):
    """A model, the place that its edits go to, and the preset, which centres the sliders."""

    spec: ModelSpec
    path: tuple[str | int, ...]
    preset: ModelSpec
    typical_Q: list[float]

    def name(self, *keys: str) -> str:
        return ".".join(map(str, (*self.path, *keys)))

    def overall(self, key: str) -> Item:
        """One slider for the whole matrix: its scale, or its value if it has one entry."""
        names = self.spec.components(key)
        if len(names) == 1:
            return self._entry(key, 0, SYMBOLS[key], "main")
        now, shape, scale = matrix(getattr(self.spec, key)), self.reference(key)[0], self.scale(key)

        def write(document: Document, value: float) -> None:
            self._write(key)(document, now * (value / scale) if scale else shape * value)

        return Number(
            self.name(key),
            SYMBOLS[key],
            float(f"{scale:.6g}"),
            write,
            Log(1.0, *_DECADES[key]),
            self.scale_unit(key),
            style="main",
            help=f"{_MEANING[key]}. Scales every entry",
        )

    def scale(self, key: str) -> float:
        """What the overall slider reads."""
        variances = matrix(getattr(self.spec, key)).diagonal()
        if len(variances) == 1:
            return float(variances[0])
        ratios = (variances / self.reference(key)[1])[variances > 0]
        return float(np.exp(np.log(ratios).mean())) if len(ratios) else 0.0

    def scale_unit(self, key: str) -> str:
        return "× preset" if matrix(getattr(self.preset, key)).any() else "× typical"

    def entries(self, key: str) -> list[Item]:
        names = self.spec.components(key)
        labels = [title(self.spec, name) for name in names] if len(names) > 1 else []
        return [self._entry(key, i, label, "entry") for i, label in enumerate(labels)]

    def whole_matrix(self, key: str) -> Item:
        return Numbers(
            self.name(key, "matrix"),
            SYMBOLS[key],
            matrix(getattr(self.spec, key)).tolist(),
            at(*self.path, key),
            matrix=True,
            help="Spaces between entries, and a semicolon between rows",
        )

    def vector(self, key: str) -> list[Item]:
        """x0 or true_x0."""
        values, centres = getattr(self.spec, key), getattr(self.preset, key, "draw")
        preset = self.preset if self.preset.states == self.spec.states else None
        centres = centres if preset and centres != "draw" else preset.x0 if preset else values
        spreads = np.sqrt(self.reference("P0")[1])

        def control(i: int, name: str) -> Item:
            def write(document: Document, value: float) -> None:
                at(*self.path, key)(document, [*values[:i], value, *values[i + 1 :]])

            scale, unit = around(float(centres[i]), spreads[i]), self.spec.units.get(name, "")
            return Number(
                self.name(key, name), title(self.spec, name), values[i], write, scale, unit
            )

        return [control(i, name) for i, name in enumerate(self.spec.states)]

    def parameters(self, usual: dict[str, float]) -> list[Item]:
        """`usual` gives the size of a parameter that the preset sets to zero."""

        def control(name: str, value: float) -> Item:
            centre = self.preset.parameters.get(name) or usual.get(name)
            return Number(
                self.name("parameters", name),
                title(self.spec, name),
                value,
                at(*self.path, "parameters", name),
                Log(centre, -2, 2) if centre else Linear(-1, 1),
                self.spec.units.get(name, ""),
            )

        return [control(name, value) for name, value in self.spec.parameters.items()]

    def _entry(self, key: str, i: int, label: str, style: str) -> Item:
        now, name = matrix(getattr(self.spec, key)), self.spec.components(key)[i]

        def write(document: Document, value: float) -> None:
            factors = np.ones(len(now))
            factors[i] = np.sqrt(abs(value) / now[i, i]) if now[i, i] else 0
            new = now * np.outer(factors, factors)  # correlations stay as they were
            new[i, i] = value
            self._write(key)(document, new)

        return Number(
            self.name(key, name),
            label,
            float(now[i, i]),
            write,
            Log(float(self.reference(key)[1][i]), *_DECADES[key]),
            variance_unit(self.spec, key, name),
            style=style,
            help=f"{_MEANING[key]}, for {name}",
        )

    def reference(self, key: str) -> tuple[Matrix, Vector]:
        """The matrix at scale 1, and a size above zero for each diagonal entry."""
        count = len(self.spec.components(key))
        given: list[Any] = getattr(self.preset, key)
        shape = matrix(given) if len(given) == count else np.zeros((count, count))
        typical = np.array(
            self.typical_Q if key == "Q" and len(self.typical_Q) == count else [1.0] * count
        )
        if not shape.any():
            shape = np.diag(typical)
        sizes = np.where(shape.diagonal() > 0, shape.diagonal(), typical)
        return shape, np.where(sizes > 0, sizes, sizes.max() or 1.0)

    def _write(self, key: str) -> Write:
        def write(document: Document, new: Matrix) -> None:
            tidy = np.array([float(f"{value:.13g}") for value in new.flat]).reshape(new.shape)
            diagonal = not np.count_nonzero(tidy[~np.eye(len(tidy), dtype=bool)])
            at(*self.path, key)(document, (tidy.diagonal() if diagonal else tidy).tolist())

        return write
