"""The parts of the Data page: the controls beside its plot, and the preview under it."""
