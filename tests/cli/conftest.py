import json
from typing import Any, NamedTuple

import pytest

from nonstd.cli.main import main


class CommandResult(NamedTuple):
    status: int
    stdout: Any  # parsed, for a successful command with --json
    stderr: str


@pytest.fixture
def run_command(capsys):
    def call_main(*arguments):
        status = main([str(argument) for argument in arguments])
        stdout, stderr = capsys.readouterr()
        is_json = "--json" in arguments and not status
        return CommandResult(status, json.loads(stdout) if is_json else stdout, stderr)

    return call_main


@pytest.fixture
def run_json(run_command):
    def call_main(*arguments):
        result = run_command(*arguments, "--json")
        assert result.status == 0, result.stderr
        return result.stdout

    return call_main
