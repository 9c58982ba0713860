"""Probability densities on grids that follow them: what `exact` and `gaussian` compute with."""
