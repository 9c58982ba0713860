"""The smoothers: forward passes of a filter, and backward passes over what they recorded."""
