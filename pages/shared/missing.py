"""Addresses of Dash's own that lead nowhere here, and that it would answer with a server error."""

import flask
from dash.exceptions import DependencyException


def attach(server: flask.Flask) -> None:
    @server.before_request
    def _not_served() -> None:
        # Every callback runs in the browser, and Dash lists source maps that it does not ship.
        path = flask.request.path
        if path == "/_dash-update-component" or path.endswith(".js.map"):
            flask.abort(404)

    @server.errorhandler(DependencyException)
    def _no_such_script(_: Exception) -> flask.Response:
        return flask.Response("there is no such script", 404, mimetype="text/plain")
