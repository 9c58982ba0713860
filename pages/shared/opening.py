"""What a file that the user has chosen does to the experiment."""

import json
from typing import NamedTuple

from estimation import Experiment, InputError, limits, link
from estimation.errors import under
from estimation.experiment import parse_toml
from estimation.files import decode
from estimation.layers import DATA_SOURCES, Document
from estimation.roles import guess_roles
from estimation.table import Layout
from estimation.table.grid import UnreadableError

from . import uploads
from .update import runnable

_ROLES = ("time", "columns", "sigma", "truth", "arrival")


class Opened(NamedTuple):
    query: str
    upload: uploads.Upload | None = None
    content: bytes | None = None  # of the upload, if it is not the chosen file itself


def open_data(experiment: Experiment, name: str, content: bytes) -> Opened:
    upload, document = uploads.keep(content), experiment.document()
    old = document.get("data", {})
    if old.get("upload") not in ("", upload.id):  # else it is the file that was waited for
        # What is known of a simulation or of a scenario's own data is not true of these.
        old = {key: old[key] for key in _ROLES if key in old}
        if experiment.scenario or not experiment.data:
            document["model"].pop("true_x0", None)
        if experiment.scenario:
            document["schedule"] = {"dt": experiment.schedule.dt}
        for key in ("scenario", "preset", "scoring", "shown_run"):
            document.pop(key, None)
    kept = {key: value for key, value in old.items() if key not in DATA_SOURCES}
    document["data"] = kept | {"upload": upload.id, "name": name[:255]}
    assign_roles(experiment, document)
    return Opened(_query(Experiment.resolve(document)), upload)


def assign_roles(experiment: Experiment, document: Document) -> None:
    """Fit the roles in `document` to its upload, as that is now read."""
    data = document["data"]
    layout = Layout.read({key: data[key] for key in Layout.model_fields if key in data})
    try:
        table = uploads.table(data["upload"], layout)
    except UnreadableError:
        raise
    except InputError:  # the Data page says why, and has the keys that may settle it
        return
    named = {name: name for name in (*experiment.model.measurements, *experiment.model.inputs)}
    before = {"time": "t"} | data | {"columns": named | data.get("columns", {})}
    rest = {key: value for key, value in data.items() if key not in _ROLES}
    document["data"] = rest | guess_roles(table, experiment.model, before)


def open_experiment(name: str, content: bytes) -> Opened:
    document = parse_toml(decode(content))
    data = document.get("data")
    if isinstance(data, dict) and "values" not in data and data.keys() & {"file", "upload"}:
        # No path is opened here. The Data page asks for that file, and keeps its roles.
        file = str(data.pop("file", data.get("name", "the file")))
        data |= {"upload": "", "name": file[:255]}
        return Opened(_query(Experiment.resolve(document)))
    experiment = Experiment.resolve(document)
    values = link.differences(experiment).get("data", {}).get("values")
    if values is None or len(json.dumps(values)) <= limits.INLINE_DATA_LENGTH:
        return Opened(_query(runnable(experiment)))
    with under("data"):
        assert experiment.data
        experiment.data.table(None)
    content = uploads.packed(values)
    upload = uploads.keep(content)
    experiment = experiment.changed(data={"upload": upload.id, "name": name[:255]})
    return Opened(_query(runnable(experiment)), upload, content)


def _query(experiment: Experiment) -> str:
    if len(query := link.encode(experiment)) > limits.LINK_LENGTH:
        most = f"{limits.LINK_LENGTH:,} characters; run it with the command line"
        raise InputError("", f"the experiment does not fit in a link, which may have {most}")
    return query
