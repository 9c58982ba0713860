"""Figures, as the plain dicts that Plotly draws."""
