"""The three views of the Covariance page."""
