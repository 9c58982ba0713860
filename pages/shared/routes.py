"""The two addresses that the browser posts to."""

from collections.abc import Mapping
from typing import Any

import flask
import orjson

from estimation import InputError, export, run

from .update import opened, update
from .visit import Page, Request

_LARGEST_REQUEST = 8 * 2**20


def attach(server: flask.Flask, pages: Mapping[str, Page]) -> None:
    server.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST

    @server.post("/_update")
    def _update() -> flask.Response:
        reply = orjson.dumps(update(_request(), pages), _plain, orjson.OPT_SERIALIZE_NUMPY)
        return flask.Response(reply, mimetype="application/json")

    @server.post("/_download/<name>")
    def _download(name: str) -> flask.Response:
        experiment = opened(_request().query)
        if name == "experiment.toml":
            return flask.Response(experiment.to_toml(), mimetype="application/toml")
        if name not in ("results.csv", "full.csv"):
            flask.abort(404)
        pairs = zip(
            experiment.document().get("filters", []), experiment.resolved_filters, strict=True
        )
        drawn = [spec | {"label": filter.label} for spec, filter in pairs if not filter.objection]
        result = run(experiment.changed(runs=1, filters=drawn))
        table = result.full_frame() if name == "full.csv" else result.frame()
        return flask.Response(export.to_csv(table), mimetype="text/csv")

    @server.errorhandler(InputError)
    def _refuse(error: InputError) -> flask.Response:
        return flask.Response(str(error), 400, mimetype="text/plain")


def _request() -> Request:
    try:
        return Request.read(orjson.loads(flask.request.get_data()))
    except orjson.JSONDecodeError:
        raise InputError("", "the request is not JSON") from None


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value.to_plotly_json()
