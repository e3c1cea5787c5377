"""The launcher for `nonstd app`: validate the address and port, then start Streamlit."""

import errno
import os
import socket
import sys
from argparse import Namespace
from ipaddress import ip_address

lazy from streamlit.web import cli

from nonstd.errors import InputError
from nonstd.ui.runtime.paths import DASHBOARD_DIRECTORY
lazy from nonstd.reading.file_discovery import load_sources

_DEFAULT_PORTS = range(8501, 8601)
_LOOPBACK_ADDRESS = "127.0.0.1"


def run_app(arguments: Namespace) -> None:
    """Serve until interrupted, on the loopback address unless `--serve` is given."""
    if arguments.path:
        # Report an invalid path in the terminal. The page reports errors in the files' content.
        load_sources(arguments.path)
    if arguments.idle is not None and not arguments.idle > 0:
        raise InputError(f"--idle must be above 0 minutes, but is {arguments.idle:g}.")
    if arguments.most is not None and arguments.most < 1:
        raise InputError(f"--most must be at least 1 browser, but is {arguments.most}.")
    if not arguments.serve and (arguments.listen or arguments.most):
        raise InputError("--listen and --most require --serve HOST.")
    host = arguments.serve and _format_url_host(arguments.serve)
    address = _resolve_address(arguments.listen or host or _LOOPBACK_ADDRESS)
    if host and not arguments.listen:
        _check_reachability(host, address)
    allowed_hosts = [host] if host else []
    if address == _LOOPBACK_ADDRESS or ip_address(address).is_unspecified:
        allowed_hosts += [_LOOPBACK_ADDRESS, "localhost"]
    port = _find_free_port(address, arguments.port)
    options = [f"--server.port={port}", f"--server.address={address}"]
    options += [f"--server.allowedHosts={allowed_host}" for allowed_host in allowed_hosts]
    environment = {
        "NONSTD_OPEN": arguments.path,
        "NONSTD_IDLE_MINUTES": arguments.idle,
        "NONSTD_SERVED": host,
        "NONSTD_MOST_WORKSPACES": arguments.most,
        "NONSTD_BROWSER": not arguments.no_browser,
    }
    os.environ.update({name: str(value) for name, value in environment.items() if value})
    cli.main(["run", str(DASHBOARD_DIRECTORY / "app.py"), *options], prog_name="streamlit")


def _format_url_host(host: str) -> str:
    """Lower-case `host`, and put an IPv6 address in brackets."""
    name = host.lower().strip("[]")
    return f"[{name}]" if ":" in name else name


def _resolve_address(host: str) -> str:
    try:
        address_infos = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"{host} is not a known name or address. Give this machine's, with no http:// or port."
        ) from error
    return str(min(address_infos)[4][0])  # AF_INET sorts first, so IPv4 is preferred


def _check_reachability(host: str, address: str) -> None:
    if ip_address(address).is_unspecified:
        raise InputError(
            "--serve takes the name or address that others will type. To listen on every "
            f"interface, give that and add --listen {address}."
        )
    if ip_address(address).is_loopback:
        print(f"Only this machine can reach {host}, which is {address}.", file=sys.stderr)


def _find_free_port(address: str, requested_port: int | None) -> int:
    if requested_port is not None and not 0 < requested_port < 65536:
        raise InputError(f"--port must be from 1 to 65535, but is {requested_port}.")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    for port in [requested_port] if requested_port else _DEFAULT_PORTS:
        try:
            socket.create_server((address, port), family=family).close()
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise InputError(
                    f"{address} is not an address of this machine. Give one that is; behind a "
                    "router or in a container, add --listen with the machine's own."
                ) from error
        else:
            return port
    port = requested_port or _DEFAULT_PORTS[0]
    raise InputError(f"Port {port} is in use or reserved. Choose another with --port.")
