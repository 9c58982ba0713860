"""Builds the Dash app and serves it."""

import gc
import logging
import signal
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

import waitress
from dash import Dash

from estimation import InputError

if TYPE_CHECKING or not __package__:
    from pages import attach, warm_up
    from pages.shared import share
else:  # installed, as estimation.web.app
    from .pages import attach, warm_up
    from .pages.shared import share

_PORTS = range(8050, 8100)
_THREADS = 64  # a request that waits for slow work holds one, and a whole class may be waiting

app = Dash(
    __name__,
    title="FilterLab",
    update_title="",
    assets_folder=str(Path(__file__).parent / "assets"),
    suppress_callback_exceptions=True,
)
attach(app)
server = app.server
gc.freeze()  # else each full collection walks all that was imported, and every request waits


def serve(host: str, port: int | None, *, open_browser: bool) -> None:
    listener = _listen(host, port)
    if threading.current_thread() is threading.main_thread():
        # There is nothing to save, so Ctrl-C need wait for no request or study.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address = f"http://{name}:{listener.getsockname()[1]}/"
    print(f"FilterLab is at {address} (Ctrl-C stops it)", flush=True)
    share.listening_on(*listener.getsockname()[:2])
    if others := share.class_addresses():
        print(f"Other machines on your network reach it at {others[0]}/", flush=True)
    threading.Thread(target=warm_up, daemon=True).start()
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no fault
    sys.setswitchinterval(0.001)  # so that a request does not wait long behind a compile
    waitress.serve(
        server,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=500,
        channel_timeout=30,  # a browser leaves several connections idle
        channel_request_lookahead=1,  # so that a download can tell when its page has gone
        _quiet=True,
    )


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in _PORTS if port is None else [port]:
        try:
            return socket.create_server((host.encode("idna"), candidate), family=family)
        except (OSError, OverflowError, UnicodeError) as error:
            problem = f"cannot listen on {host}, port {candidate}: {error}"
    raise InputError("", f"{problem}. Choose another with --port or --host")


if __name__ == "__main__":
    from estimation.__main__ import main

    sys.modules["app"] = sys.modules[__name__]  # the command imports this module by that name
    sys.exit(main())
