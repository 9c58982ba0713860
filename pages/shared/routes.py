"""The addresses that the browser posts to."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

import flask
import orjson

from estimation import InputError, export, limits, run

from . import uploads
from .compute import applicable, digest
from .kept import Kept
from .opening import open_data, open_experiment
from .slow import UnfinishedError
from .update import from_link, opened, sentence, update
from .visit import Page, Request

_downloads: Kept[str] = Kept(16, len)


def attach(server: flask.Flask, pages: Mapping[str, Page]) -> None:
    server.config["MAX_CONTENT_LENGTH"] = limits.REQUEST_BYTES + 2 * limits.UPLOAD_BYTES

    @server.post("/_update")
    def _update() -> flask.Response:
        return as_json(update(asked(), pages))

    @server.post("/_download/<name>")
    def _download(name: str) -> flask.Response:
        experiment = opened(asked().query)
        if name == "experiment.toml":
            return flask.Response(experiment.to_toml(), mimetype="application/toml")
        if name not in ("results.csv", "full.csv"):
            flask.abort(404)
        shown = applicable(experiment).changed(runs=1)

        def written() -> str:
            result = run(shown)
            return export.to_csv(result.full_frame() if name == "full.csv" else result.frame())

        key = digest((name, shown.model_dump_json()))
        text = awaited(lambda: _downloads.obtain(key, written)[0])
        return flask.Response(text, mimetype="text/csv")

    @server.post("/_open/<any(data, experiment):kind>")
    def _open(kind: str) -> flask.Response:
        request, file = asked(), flask.request.files["file"]
        name, content = file.filename or "the file", file.read()
        try:
            if len(content) > limits.UPLOAD_BYTES:
                raise uploads.too_large()
            if kind == "data":
                query, upload, made = open_data(from_link(request.query)[0], name, content)
            else:
                query, upload, made = open_experiment(name, content)
        except InputError as error:
            raise InputError("", sentence(f"cannot open {name:.80}: {error}")) from None
        return flask.jsonify(
            query=query, upload=upload and upload._asdict(), content=made and made.decode()
        )

    @server.errorhandler(uploads.MissingUploadError)
    def _ask_for_upload(_: Exception) -> flask.Response:
        # No error status: this is routine, and a browser would log it as a fault.
        return flask.Response("null", headers={"Upload-Wanted": "yes"}, mimetype="application/json")

    @server.errorhandler(413)
    def _too_large(_: Exception) -> flask.Response:
        return _refuse(InputError("", sentence(uploads.too_large().problem)))

    @server.errorhandler(InputError)
    def _refuse(error: InputError) -> flask.Response:
        return flask.Response(str(error), 400, mimetype="text/plain")


def awaited(attempt: Callable[[], str | None]) -> str:
    """A download is one request, so it waits for as long as the browser does."""
    gone = flask.request.environ.get("waitress.client_disconnected", lambda: False)
    deadline = monotonic() + limits.DOWNLOAD_SECONDS
    while monotonic() < deadline and not gone():
        with suppress(UnfinishedError):
            if (text := attempt()) is not None:
                return text
    raise InputError("", "this takes too long here; save the experiment and use `filterlab run`")


def asked() -> Request:
    """The body is JSON, or a form that has it as one of its files."""
    files = flask.request.files
    body = files["request"].read() if "request" in files else flask.request.get_data()
    if len(body) > limits.REQUEST_BYTES:
        raise InputError("", f"the request is over {limits.REQUEST_BYTES >> 20} MB")
    if "upload" in files:
        uploads.keep(files["upload"].read())
    try:
        request = Request.read(orjson.loads(body))
    except orjson.JSONDecodeError:
        raise InputError("", "the request is not JSON") from None
    query = uploads.shown_with(request.query, flask.request.headers.get("Upload-Key", ""))
    return request.model_copy(update={"query": query})


def as_json(reply: Any) -> flask.Response:
    body = orjson.dumps(reply, _plain, orjson.OPT_SERIALIZE_NUMPY)
    return flask.Response(body, mimetype="application/json")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value.to_plotly_json()
