"""The server accepts only its own host names, and only browsers that presented its token."""

import os
import re
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

from nonstd.cli.main import main

pytestmark = pytest.mark.slow

REPOSITORY_ROOT = Path(__file__).parents[2]
WEBSOCKET_HEADERS = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "bm9uc3RkIHRlc3Qga2V5IQ==",
    "Sec-WebSocket-Version": "13",
}


@contextmanager
def start_server(*arguments, port_option="--port", **environment):
    """Yield a GET request function, the path with the token, the server's stdout and its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *arguments, port_option, str(port)]
    options = {"cwd": REPOSITORY_ROOT, "env": os.environ | environment, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            matches = (re.search(r"http://([^:]+):\d+(/\S+)", line) for line in process.stdout)
            host, path = next(filter(None, matches)).groups()

            def send_request(path, **headers):
                with closing(HTTPConnection(host, port, timeout=60)) as connection:
                    connection.request("GET", path, headers=headers)
                    with connection.getresponse() as response:
                        return response

            yield send_request, path, process.stdout, port
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server():
    with start_server("streamlit", "run", "app.py", port_option="--server.port") as (
        send_request,
        link,
        *_,
    ):
        yield send_request, link, send_request(link).headers["set-cookie"].partition(";")[0]


def test_token_is_exchanged_for_cookie_and_removed_from_url(server):
    send_request, link, cookie = server
    response = send_request(f"/words{link[1:]}&view=1")
    assert (response.status, response.headers["location"]) == (303, "/words?view=1")
    assert "HttpOnly" in response.headers["set-cookie"]
    assert cookie not in response.headers["set-cookie"]
    assert send_request("/words", Cookie=cookie).status == 200
    assert send_request("/_stcore/stream", Cookie=cookie, **WEBSOCKET_HEADERS).status == 101
    assert send_request(link, Cookie=cookie).headers["set-cookie"] is None


@pytest.mark.parametrize(
    "path", ["/", "/?token=", "/?token=%C3%A9", "/media/a.csv", "/_stcore/stream"]
)
def test_request_without_valid_cookie_is_forbidden(server, path):
    send_request, _, cookie = server
    headers = WEBSOCKET_HEADERS if "stream" in path else {}
    for invalid_cookie in ("", cookie.partition("=")[0] + "=mine", cookie.replace("=", "=x")):
        assert send_request(path, Cookie=invalid_cookie, **headers).status == 403


def test_foreign_host_or_origin_is_rejected(server):
    send_request, link, cookie = server
    for path in ("/", link, "/media/a.csv", "/_stcore/health"):
        assert send_request(path, Cookie=cookie, Host="other.invalid").status == 400
    response = send_request(
        "/_stcore/stream", Cookie=cookie, Origin="http://127.0.0.1", **WEBSOCKET_HEADERS
    )
    assert response.status == 403


def test_responses_forbid_framing(server):
    send_request, _, cookie = server
    for response in (send_request("/"), send_request("/", Cookie=cookie)):
        assert response.headers["x-frame-options"] == "DENY"
        assert response.headers["content-security-policy"] == "frame-ancestors 'none'"


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a second loopback address.")
def test_serve_binds_requested_address_and_launch_token_is_single_use():
    arguments = ("nonstd", "app", "--serve", "127.0.0.2")
    with start_server(*arguments, BROWSER="echo") as (send_request, link, output, port):
        launch_path = next(line for line in output if "http" in line).split("/")[-1].strip()
        assert [send_request(f"/{launch_path}").status for _ in range(2)] == [303, 403]
        assert [send_request(link).status for _ in range(2)] == [303, 303]
        socket_table = Path("/proc/net/tcp").read_text()
        assert f"0200007F:{port:04X} 00000000:0000 0A" in socket_table


@pytest.mark.parametrize(
    ("options", "expected_option"),
    [(["--serve", "0.0.0.0"], "--listen"), (["--most", "3"], "--serve")],
)
def test_ambiguous_serve_options_are_rejected(options, expected_option, capsys):
    assert main(["app", *options]) == 2
    assert expected_option in capsys.readouterr().err
