"""The browser's half of the request cycle over HTTP, without a browser."""

import gzip
import io
from http.client import HTTPConnection
from itertools import cycle
from urllib.parse import urlsplit

import orjson
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart


class Tab:
    """Its requests go to the addresses in turn, and name the server as another machine would."""

    def __init__(self, *addresses, path="/", query=""):
        self._connections = [HTTPConnection(urlsplit(a).netloc, timeout=60) for a in addresses]
        self._turns = cycle(self._connections)
        self.path, self.query, self.shown, self.work = path, query, {}, None
        self.key, self.content, self.resent = "", b"", 0
        self.reply, self._later = None, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in self._connections:
            connection.close()

    def post(self, address, request, **files):
        body, kind = orjson.dumps(request), "application/json"
        if files:
            parts = files | {"request": body}
            form = {name: FileStorage(io.BytesIO(part), "log.csv") for name, part in parts.items()}
            boundary, body = encode_multipart(form)
            kind = f"multipart/form-data; boundary={boundary}"
        headers = {"Host": "lecturer", "Accept-Encoding": "gzip", "Upload-Key": self.key}
        connection = next(self._turns)
        try:
            connection.request("POST", address, body, headers | {"Content-Type": kind})
            response = connection.getresponse()
        except ConnectionError:  # the server closes idle connections
            connection.close()
            connection.request("POST", address, body, headers | {"Content-Type": kind})
            response = connection.getresponse()
        content = response.read()
        assert response.status == 200, (response.status, content[:200], request.get("query"))
        if response.getheader("Upload-Wanted") and "upload" not in files:
            self.resent += 1
            return self.post(address, request, **files, upload=self.content)
        return gzip.decompress(content) if response.getheader("Content-Encoding") else content

    def upload(self, content):
        opened = orjson.loads(self.post("/_open/data", {"query": self.query}, file=content))
        self.query, self.key, self.content = opened["query"], opened["upload"]["key"], content

    def ask(self, **edits):
        sent = self._later + [{"name": name, "value": value} for name, value in edits.items()]
        request = {key: getattr(self, key) for key in ("path", "query", "shown", "work")}
        self.reply = reply = orjson.loads(self.post("/_update", request | {"edits": sent}))
        self.query = reply["query"]
        self.shown |= {name: region["fingerprint"] for name, region in reply["regions"].items()}
        self._later = [edit for edit in sent if edit["name"] in reply["later"]]
        if reply["work"] is not None or reply["progress"] is None:
            self.work = reply["work"]
        return reply

    def finish(self, **edits):
        self.ask(**edits)
        while self.reply["again"]:
            self.ask()
        return self.reply
