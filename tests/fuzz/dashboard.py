"""A careless user of the dashboard, through Flask's test client."""

import io
import json

from app import server
from estimation import limits
from pages import PAGES
from tests.fuzz import inputs, mutate

_PATIENCE = 3  # requests for the rest of a slow result
_EXPORTS = [f"/_download/{n}" for n in ("experiment.toml", "results.csv", "full.csv", "script.py")]
_EXPORTS += ["/_report"]
_FOLDS = ["Filter options", "Prior mean and parameters", "The true world", "Full matrices"]


def _props(node):
    """Those of every component in a reply."""
    if isinstance(node, dict) and "props" in node:
        yield node["props"]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _props(child)


class Tab:
    """Keeps what a browser keeps between requests."""

    def __init__(self, note, path, query):
        self.note, self.client, self.headers = note, server.test_client(), {}
        self.request = {"path": path, "query": query, "opened": [], "shown": {"notes": ""}}
        self.reply = {}

    def post(self, route, request, file=None):
        self.note(route, request, file)
        body = json.dumps(request).encode()
        if file is not None:
            body = {"request": (io.BytesIO(body), "request"), "file": (io.BytesIO(file), "a.csv")}
        response = self.client.post(route, data=body, headers=self.headers)
        assert response.status_code in (200, 400), response.status
        assert response.status_code == 200 or response.text
        return response.get_json(silent=True)

    def update(self, **more):
        for _ in range(_PATIENCE):
            if not (reply := self.post("/_update", self.request | more)):
                return
            self.reply, more = reply, {}
            self.request |= {key: reply[key] for key in ("path", "query", "work")}
            if reply["progress"] is None:
                return

    def open(self, kind, file):
        if reply := self.post(f"/_open/{kind}", self.request, file):
            self.request["query"] = reply["query"]
            self.headers = {"Upload-Key": reply["upload"]["key"]} if reply["upload"] else {}

    def edit(self, rng):
        """Any control or button that the last reply showed, with a value that it may not offer."""
        regions = self.reply.get("regions", {})
        parts = [regions.get(name) for name in ("toolbar", "aside", "summary", "lesson", "dialog")]
        props = list(_props(parts if rng.random() < 0.5 else regions))
        offered = [(name, [{"x": x, "y": x} for x in mutate.EXTREMES]) for name in ["click"]]
        for p in props:
            if "data-toggle" in p and rng.random() < 0.3:
                self.request["opened"].append(p["data-toggle"])
            if "data-action" in p:
                offered.append((p["data-action"], [json.loads(p["data-value"])]))
            elif isinstance(p.get("id"), dict):
                values = [o["value"] for o in p.get("options", [])]
                values += [p[end] for end in ("min", "max") if end in p]
                typed = [*map(str, mutate.EXTREMES), mutate.text(rng, str(p.get("value")))]
                offered.append((p["id"]["widget"], values or typed))
        if state := json.loads(self.reply.get("texts", {}).get("editor", "{}")):
            fields = {k: mutate.text(rng, v) for k, v in state["fields"].items()}
            drafts = [
                {"base": state["base"], "number": 1, "fields": {k: fields[k]}} for k in fields
            ]
            offered += [("draft", drafts)] * len(offered)
        name, values = rng.choice(offered)
        value = rng.choice(values)
        return {"name": name, "value": mutate.tree(rng, value) if rng.random() < 0.3 else value}

    def wander(self, rng, steps):
        self.update()
        for _ in range(steps):
            self.update(edits=[self.edit(rng)], dragging=rng.random() < 0.15)


def pages(rng, note):
    """An extreme experiment on every page, and its downloads."""
    document = inputs.extreme(rng)
    document |= {"view": inputs.view(rng, document["model"]), "runs": 3}
    if rng.random() < 0.3:
        document["view"]["pinned"] = rng.choice([document | {"view": {}}, inputs.extreme(rng)])
    query = inputs.query(document)
    for path in PAGES:
        tab = Tab(note, path, query)
        tab.update(opened=_FOLDS if path == "/" else [])
        if tab.reply.get("texts", {}).get("notice"):
            return
    for route in _EXPORTS:
        tab.post(route, tab.request | {"path": rng.choice(list(PAGES))})


def views(rng, note):
    """One page under many extreme numbers."""
    path = rng.choice(list(PAGES)[:7])
    for document in inputs.variations(rng, 15):
        document |= {"view": inputs.view(rng, document["model"]), "runs": 3}
        Tab(note, path, inputs.query(document)).update(opened=_FOLDS)


def sizes(rng, note):
    """However long the work would take, each request is answered soon."""
    document = inputs.large(rng) | {"runs": rng.choice([1, limits.RUNS])}
    Tab(note, rng.choice(list(PAGES)), inputs.query(document)).update()


def edits(rng, note):
    query = inputs.query(inputs.valid(rng) | {"runs": 3})
    tab = Tab(note, rng.choice(list(PAGES)), query if rng.random() < 0.9 else "lesson=gain")
    tab.wander(rng, 8)


def requests(rng, note):
    """Whatever the browser holds, mangled."""
    path = rng.choice([*PAGES, "/monte-carlo", "/model"])
    tab = Tab(note, path, "scenario=falling-body&runs=3")
    tab.wander(rng, 1)
    frame = tab.reply["figure"]["layout"].get("meta", {}).get("frame", "")
    ranges = {axis: [0.0, 1.0] for axis in ("xaxis", "yaxis", "yaxis2")}
    whole = tab.request | {
        "edits": [tab.edit(rng)],
        "dragging": rng.random() < 0.5,
        "shown": {name: region["fingerprint"] for name, region in tab.reply["regions"].items()},
        "axes": mutate.numbers(rng, {"frame": frame, "held": ranges, "zoomed": dict(ranges)}),
        "look": {"dark": True, "presenting": True, "scale": 1.0, "width": 900.0},
        "origin": "http://localhost:8050",
        "opened": [rng.choice(["share", "gallery", "picker", "as-step", *_FOLDS])],
    }
    for key in whole:
        tab.post("/_update", whole | {key: mutate.tree(rng, whole[key])})
    tab.post(rng.choice(["/_update", "/_open/data", *_EXPORTS]), mutate.tree(rng, whole))


def links(rng, note):
    tab = Tab(note, rng.choice(list(PAGES)), inputs.broken_query(rng))
    tab.post(rng.choice(_EXPORTS), tab.request)
    tab.update()


def uploads(rng, note):
    tab = Tab(note, "/data", f"scenario={rng.choice(['random-walk', 'falling-body'])}")
    if rng.random() < 0.7:
        tab.open("data", inputs.table(rng))
    else:
        tab.open("experiment", inputs.broken_toml(rng, inputs.extreme(rng)))
    tab.wander(rng, 3)
    tab.update(path=rng.choice(list(PAGES)))
    tab.post(rng.choice(_EXPORTS), tab.request)
