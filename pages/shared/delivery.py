"""Responses for a network: compressed, and kept by the browser where they cannot change."""

import gzip

import flask

from .cache import Cache
from .share import is_local

_WORTH_COMPRESSING = 1_000  # bytes
_STATIC = ("/assets/", "/_dash-component-suites/")
_YEAR = 365 * 24 * 3600
_compressed: Cache[bytes] = Cache(16)


def attach(server: flask.Flask) -> None:
    server.after_request(_cached)
    server.after_request(_compress)


def _cached(response: flask.Response) -> flask.Response:
    """Dash names an asset with the time of its last change, and sees to its own scripts."""
    request = flask.request
    if request.path.startswith("/assets/") and "m" in request.args and response.status_code < 400:
        response.headers["Cache-Control"] = f"public, max-age={_YEAR}, immutable"
    return response


def _compress(response: flask.Response) -> flask.Response:
    request, kind = flask.request, response.mimetype or ""
    if response.status_code != 200 or not kind.startswith(("text/", "application/json")):
        return response
    response.vary.add("Accept-Encoding")
    # Within one machine, sending is quicker than compressing.
    if not request.accept_encodings["gzip"] or is_local(request.host_url):
        return response
    response.direct_passthrough = False
    body = response.get_data()
    if len(body) < _WORTH_COMPRESSING:
        return response
    if not request.path.startswith(_STATIC):
        packed = gzip.compress(body, 1)
    elif not (packed := _compressed.get(key := hash(body)) or b""):
        packed = gzip.compress(body, 6)
        _compressed.put(key, packed, len(packed))
    response.set_data(packed)
    response.content_encoding = "gzip"
    return response
