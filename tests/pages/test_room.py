"""Themes, the pin, sharing and the exports, without a browser."""

import re
import socket
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import estimation
from pages import PAGES
from pages.exports.report import markup, report
from pages.exports.scripts import page_script
from pages.shared import share, styles, uploads
from pages.shared.update import opened
from pages.shared.visit import Request
from pages.shared.words import short
from tests.support.visits import unpacked, visit

WALK = "scenario=random-walk&seed=3"


def contrast(*colours):
    """WCAG 2's ratio."""
    parts = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    linear = np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
    light = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return light.max() / light.min()


def test_every_line_has_contrast_in_both_themes():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    lines = [*map(styles.nth, range(9)), styles.TRUTH, styles.MEASURED, styles.REJECTED]
    for colour, _ in lines:
        assert contrast(colour, "#ffffff") >= 3
        assert contrast(styles.in_the_dark(colour), styles.in_the_dark("#ffffff")) >= 3
    assert len({styles.in_the_dark(colour) for colour, _ in lines}) == len(lines)


@pytest.mark.parametrize("path", ["/", "/step", "/density", "/diagnose", "/covariance", "/tune"])
def test_no_light_colour_is_left_in_a_dark_figure(path):
    def colours(**look):
        figure = visit(path, WALK, look=look)["figure"]
        return set(re.findall(r"'(#[0-9a-f]{3,6}|rgba?\(.*?\)|white|black)'", repr(figure)))

    light = colours()
    assert light and not light & colours(dark=True) - {"#ffffff"}
    assert "#ffffff" not in colours(dark=True)


def test_presenting_enlarges_type_and_lines_and_leaves_the_data():
    desk, hall = (
        visit("/", WALK, look=look)["figure"] for look in ({}, {"presenting": True, "scale": 1.5})
    )
    assert hall["layout"]["font"]["size"] == 1.5 * desk["layout"]["font"]["size"]
    for small, large in zip(desk["data"], hall["data"], strict=True):
        assert large["y"] == small["y"]
        assert "line" not in small or large["line"]["width"] > 2 * small["line"]["width"]


def test_a_phone_gets_one_column_in_which_each_state_keeps_its_gain():
    query = "scenario=falling-body&view.plot=gain"
    layout = visit("/", query, look={"width": 374})["figure"]["layout"]
    assert all(axis["domain"] == [0, 1] for key, axis in layout.items() if key.startswith("xaxis"))
    axes = [axis for key, axis in layout.items() if key.startswith("yaxis")]
    downwards = sorted(axes, key=lambda axis: -axis["domain"][0])
    assert ["gain" in axis["title"]["text"] for axis in downwards] == [False, True, False, True]


def curves(reply, *, faint):
    traces = [t for t in reply["figure"]["data"] if ("opacity" in t) == faint]
    packed = [t["y"] for t in traces if isinstance(t["y"], dict) and "Pinned" not in t["name"]]
    return [unpacked(y) for y in packed]


def same(ours, theirs):
    return len(ours) == len(theirs) > 0 and all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-6, equal_nan=True)
        for a, b in zip(ours, theirs, strict=True)
    )


@pytest.mark.parametrize(
    ("path", "view"), [("/", ""), ("/", "&view.plot=gain"), ("/diagnose", ""), ("/covariance", "")]
)
def test_the_pin_holds_the_earlier_curves_in_every_view(path, view):
    earlier = f"{WALK}&assumed.R=[9]"
    query = visit("/", earlier, dict.fromkeys(["pin", "reset", "reseed"]))["query"]
    both = visit(path, query + view)
    assert same(curves(both, faint=True), curves(visit(path, earlier + view), faint=False))
    plain = visit(path, query + view, {"unpin": None})
    assert same(curves(both, faint=False), curves(plain, faint=False))
    assert not same(curves(both, faint=True), curves(both, faint=False))
    assert "pinned" not in plain["query"] and "R ×" in both["texts"]["pinned"]


def test_a_broken_pin_leaves_the_page_and_says_why():
    reply = visit("/", f"{WALK}&view.pinned.scenario=nothing")
    assert "cannot be drawn" in reply["texts"]["pinned"] and curves(reply, faint=False)


def dialog(query=WALK, origin="http://127.0.0.1:8050"):
    reply = visit("/", query, opened=["share"], origin=origin)
    return markup(reply["regions"]["dialog"]["children"], {})


@pytest.fixture
def network(monkeypatch):
    ips = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "192.0.2.9", "wlan0": "192.0.2.7"}
    entries = {n: [SimpleNamespace(family=socket.AF_INET, address=ip)] for n, ip in ips.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {"eth0": SimpleNamespace(isup=False)})
    monkeypatch.setattr(share, "_listening", [])


def test_a_link_is_one_that_the_class_can_open_or_says_how_to_get_one(network):
    share.listening_on("127.0.0.1", 8050)
    assert "only on this machine" in dialog() and "--host 0.0.0.0" in dialog()
    proxied = dialog(origin="https://lab.example")
    assert ">https://lab.example/?scenario=random-walk" in proxied and "only on" not in proxied
    share.listening_on("0.0.0.0", 8051)
    assert ">http://192.0.2.7:8051/?scenario=random-walk" in dialog()
    assert "only on" not in dialog() and "192.0.2.9" not in dialog()
    assert "/?lesson=gain&amp;step=2<" in dialog("lesson=gain&step=2")


def with_upload():
    upload = uploads.keep(b"t,y\n1,0.5\n2,\n3,1.25\n4,0.75\n")
    return f"scenario=random-walk&data.upload={upload.id}"


def test_a_link_says_what_it_cannot_do():
    assert "does not carry your uploaded data" in dialog(with_upload())
    values = str(list(range(1000, 1700))).replace(" ", "")
    long = f"scenario=random-walk&data.values.t={values}&data.values.y={values}"
    assert "too long for a QR code" in dialog(long)
    assert "too long" not in dialog() and "uploaded" not in dialog()


def printed(path, query, capsys):
    exec(page_script(PAGES[path], opened(query)), {})
    numbers = re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", capsys.readouterr().out)
    return {short(float(number), digits) for number in numbers for digits in range(2, 7)}


@pytest.mark.parametrize(
    ("path", "query", "cells"),
    [
        (
            "/",
            "scenario=falling-body-drag&filters=kf,ekf&shown_run=3&runs=5",
            r"score\.1\.[0-24-5]",
        ),
        ("/", "upload", r"score\.0\.0"),
        ("/monte-carlo", f"{WALK}&runs=40", r"cell\.0\.1"),
        ("/diagnose", f"{WALK}&assumed.R=[0.3]", r"(mean|variance)(\.failed)?\.0"),
        ("/density", f"{WALK}&view.density.number=4", r"density\.\d\.[0-2]"),
        ("/density", f"{WALK}&view.density.alone=true", r"density\.\d\.2"),
    ],
)
def test_the_script_prints_the_numbers_on_the_page(path, query, cells, capsys):
    query = with_upload() if query == "upload" else query
    texts = visit(path, query)["texts"]
    wanted = {text.split()[0] for key, text in texts.items() if re.fullmatch(cells, key) and text}
    assert wanted and wanted <= printed(path, query, capsys)


@pytest.mark.parametrize(
    ("path", "query", "number"),
    [
        ("/step", f"{WALK}&view.step.number=5&view.step.shift=2", r"residual is (\S+),"),
        ("/step", "scenario=falling-body&view.step.number=3", r"σ from \S+ to ([\d.]+)"),
    ],
)
def test_the_script_prints_the_number_in_the_verdict(path, query, number, capsys):
    wanted = re.search(number, visit(path, query)["texts"]["hint"])[1]
    assert wanted in printed(path, query, capsys)


def test_the_script_of_covariance_gives_the_steady_sigma_of_a_random_walk(capsys):
    # With Q = R = 1 the steady P after an update is (√5 − 1) / 2.
    query = f"{WALK}&assumed.Q=[1]&assumed.R=[1]"
    assert short(((5**0.5 - 1) / 2) ** 0.5, 6) in printed("/covariance", query, capsys)


def test_the_script_of_tune_gives_the_published_fit_of_the_nile(capsys):
    assert {"1,469", "15,099"} <= printed("/tune", "scenario=nile&preset=untuned", capsys)


def test_the_report_keeps_the_users_text_as_text():
    label = "<b>Mine</b>"
    experiment = estimation.create("random-walk", filters=[{"method": "kf", "label": label}])
    while (made := report(experiment, Request(path="/step"), PAGES))["again"]:
        pass
    assert re.findall("<h2>(Step|Run|Diagnose|Settings)</h2>", made["html"]) == [
        "Step",
        "Run",
        "Diagnose",
        "Settings",
    ]
    assert label not in made["html"] and "&lt;b&gt;Mine" in made["html"]
    assert made["html"].count("<figure>") == len(made["figures"]) == 3
