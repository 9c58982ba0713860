"""A page's reply, without a browser or a server."""

import base64

import numpy as np
import plotly.graph_objects as go

from pages import PAGES
from pages.shared.update import update
from pages.shared.visit import Request


def ask(path, query, edits=None, **keys):
    """One request from a page that is already up. `keys` are further fields of `Request`."""
    changes = [{"name": name, "value": value} for name, value in (edits or {}).items()]
    request = {"path": path, "query": query, "edits": changes, "shown": {"notes": ""}}
    return update(Request.read(request | keys), PAGES)


def finished(path, query, edits=None, **keys):
    """The reply once all slow work is done."""
    reply = ask(path, query, edits, **keys)
    while reply["again"]:
        later = {name: edits[name] for name in reply["later"]}
        problems = reply["problems"]  # they stay on the page
        reply = ask(path, reply["query"], later, **keys | {"work": reply["work"]})
        reply["problems"] = problems | reply["problems"]
    return reply


def visit(path, query, edits=None, **keys):
    """The finished reply to a link that opens. Plotly checks the figure's keys, which is slow."""
    reply = finished(path, query, edits, **keys)
    assert not reply["texts"]["notice"]
    go.Figure(reply["figure"])
    return reply


def unpacked(values):
    return np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"])


def curve(reply, name):
    """x and y of the first trace with this name."""
    trace = next(trace for trace in reply["figure"]["data"] if trace.get("name") == name)
    return [unpacked(trace[axis]) for axis in "xy"]
