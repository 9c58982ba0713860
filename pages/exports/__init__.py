"""The addresses of the report and the script."""

from collections.abc import Mapping

import flask

from ..shared.routes import as_json, asked, awaited
from ..shared.update import opened
from ..shared.visit import Page
from .report import report
from .scripts import page_script


def attach(server: flask.Flask, pages: Mapping[str, Page]) -> None:
    @server.post("/_report")
    def _report() -> flask.Response:
        request = asked()
        return as_json(report(opened(request.query), request, pages))

    @server.post("/_download/script.py")
    def _script() -> flask.Response:
        request = asked()
        page, experiment = pages.get(request.path, pages["/"]), opened(request.query)
        text = awaited(lambda: page_script(page, experiment))
        return flask.Response(text, mimetype="text/x-python")
