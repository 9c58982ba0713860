"""A page's reply, without a browser."""

import base64

import numpy as np
import plotly.graph_objects as go

from pages import PAGES
from pages.shared.update import update
from pages.shared.visit import Edit, Request


def visit(path, query, **edits):
    """The reply once all slow work is done. Plotly checks the figure's keys."""
    changes = [Edit(name=name, value=value) for name, value in edits.items()]
    reply = update(Request(path=path, query=query, edits=changes), PAGES)
    while reply["progress"] is not None:
        reply = update(Request(path=path, query=reply["query"]), PAGES)
    assert not reply["texts"]["notice"]
    go.Figure(reply["figure"])
    return reply


def curve(reply, name):
    """x and y of the first trace with this name."""
    trace = next(trace for trace in reply["figure"]["data"] if trace.get("name") == name)
    return [np.frombuffer(base64.b64decode(trace[a]["bdata"]), trace[a]["dtype"]) for a in "xy"]
