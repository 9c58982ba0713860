"""Two plain Dash pages to hold the workbench against. Each has a slider and a graph."""

import json
import sys
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import waitress
from dash import Dash, Input, Output, dcc, html
from plotly.subplots import make_subplots

import estimation

from . import peers


def usual_way(sample: estimation.world.Sample, position: int) -> go.Figure:
    """FilterPy and `go.Figure`. It has two of our five methods, so its EKF stands for four."""
    figure, t = make_subplots(3, 1, shared_xaxes=True), sample.timeline.t
    for method in ("ekf", "ekf", "ekf", "ekf", "ukf"):
        x, P = peers.filterpy(method, sample.y[0], 100 * 10 ** (position / 20))
        for i in range(3):
            sigma = np.sqrt(P[:, i, i])
            for y in (x[:, i] - sample.truth[0, :, i], sigma, -sigma):
                figure.add_scatter(x=t, y=y, mode="lines", row=i + 1, col=1)
    return figure


def main(kind: str) -> None:
    """`kind` is "usual", or a file of ready-made figures to be sent in turn."""
    sample = estimation.sample(peers.DRAG.experiment)
    ready = [] if kind == "usual" else json.loads(Path(kind).read_text())
    app = Dash(__name__, update_title="")
    slider = dcc.Slider(
        -80,
        80,
        1,
        value=0,
        id={"widget": "R~"},
        marks=None,
        updatemode="drag",
        allow_direct_input=False,
    )
    graph = dcc.Graph(
        id="figure", style={"width": 1008, "height": 470}, config={"displayModeBar": False}
    )
    app.layout = html.Div([html.Div(slider, style={"width": 160}), graph])

    @app.callback(Output("figure", "figure"), Input({"widget": "R~"}, "value"))
    def redraw(position: int) -> object:
        ready.append(ready.pop(0)) if ready else None
        return ready[0] if ready else usual_way(sample, position).update_layout(meta=[position])

    server = waitress.create_server(app.server, host="127.0.0.1", port=0)
    print(f"http://127.0.0.1:{server.effective_port}/", flush=True)
    server.run()


if __name__ == "__main__":
    main(sys.argv[1])
