"""The Share dialog: a link that the class can open, and its QR code."""

import ipaddress
import socket
from typing import Any
from urllib.parse import quote, urlsplit

from dash import html

from estimation import limits

from .controls import aria, data
from .visit import Visit

_EVERY_ADDRESS = {"0.0.0.0": socket.AF_INET, "::": socket.AF_INET6}
_VIRTUAL = ("docker", "br-", "bridge", "veth", "virbr", "vbox", "vmnet", "tun", "utun", "tap", "wg")
_DENSE = 600  # characters, beyond which a code is hard to scan from the back of a room
_listening: list[tuple[str, int]] = []  # empty under another server than ours


def listening_on(host: str, port: int) -> None:
    _listening[:] = [(host, port)]


def class_addresses() -> list[str]:
    """Where other machines can reach this server, likeliest first. Only the system is asked."""
    import psutil

    if not _listening or _listening[0][0] not in _EVERY_ADDRESS:
        return []
    (host, port), found = _listening[0], []
    down = {name for name, state in psutil.net_if_stats().items() if not state.isup}
    for name, entries in psutil.net_if_addrs().items():
        for entry in entries:
            if entry.family == _EVERY_ADDRESS[host] and name not in down:
                ip = ipaddress.ip_address(entry.address)
                if not (ip.is_loopback or ip.is_link_local):
                    shown = f"[{ip}]" if ip.version == 6 else ip
                    found.append((name.lower().startswith(_VIRTUAL), f"http://{shown}:{port}"))
    return [address for _, address in sorted(found, key=lambda pair: pair[0])]


def is_local(origin: str) -> bool:
    host = ""
    try:
        host = urlsplit(origin).hostname or "localhost"
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return ip.is_loopback or ip.is_unspecified


def content(visit: Visit, link: str) -> list[Any]:
    experiment, request = visit
    local = is_local(request.origin)
    base, *others = (class_addresses() if local else []) or [request.origin]
    address = base + link
    warnings = [_closed()] if local and base == request.origin else []
    if experiment.data and experiment.data.upload is not None:
        saved = "To pass them on, send the file from Download, Experiment (TOML)."
        warnings.append(f"This link does not carry your uploaded data. {saved}")
    if len(address) > limits.LINK_LENGTH:
        warnings.append("This link is too long to open. Send the experiment's file instead.")
    box = html.P(address, id="address", tabIndex=0, role="group", **aria(label="The link"))
    words = [
        *[html.P(warning, className="caution") for warning in warnings],
        html.P("The link opens this page with these settings and the same noise."),
        box,
        html.Button("Copy the link", **data(copy="address"), **aria(live="polite")),
    ]
    if base != request.origin:
        also = f" This machine is also at {', '.join(others)}." if others else ""
        network = "The class must be on this machine's network, and its firewall must let them in."
        words.append(html.P(network + also, className="note"))
    return [_code(address), html.Div(words)]


def _closed() -> Any:
    if _listening and _listening[0][0] in _EVERY_ADDRESS:
        return "This machine is on no network, so the link works only here. Join one, and reload."
    return [
        html.Strong("This link works only on this machine. "),
        "To open it to the class, stop FilterLab and start it with ",
        html.Code("filterlab --host 0.0.0.0"),
        ". Anyone on your network can then use it.",
    ]


def _code(address: str) -> Any:
    import segno

    try:
        code = segno.make_qr(address, error="L")
    except segno.DataOverflowError:
        advice = "Copy it, or send the file from Download, Experiment (TOML)."
        return html.P(
            f"At {len(address):,} characters this link is too long for a QR code. {advice}",
            className="caution",
        )
    picture = code.svg_inline(light="white", omitsize=True).replace(
        "<svg ", '<svg xmlns="http://www.w3.org/2000/svg" shape-rendering="crispEdges" '
    )
    image = html.Img(src="data:image/svg+xml," + quote(picture), alt="QR code of the link")
    dense = html.Figcaption("The link is long, so this code must be scanned from close by.")
    return html.Figure([image, dense if len(address) > _DENSE else None])
