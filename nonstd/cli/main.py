"""The `nonstd` command's argument parser. It imports no numerical library, so --help is fast."""

import argparse
import errno
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import NoReturn

import nonstd
from nonstd.errors import InputError, escape_control_characters
from nonstd.models.registry import DEFAULT_METHOD, METHODS
from nonstd.scoring.parameters import get_model_warning
lazy from nonstd.cli.output import validate_paths

_PATH_HELP = 'a file, a folder, a zip, or "demo"'
_WRITE_ERROR_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)
# Each command is the function run_COMMAND of a module in this package, imported on demand.
_COMMAND_MODULES = {"app": "app"} | dict.fromkeys(
    ("scan", "similarity", "train"), "corpus_commands"
)
_DEFAULT_COMMAND_MODULE = "analysis_commands"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status: 0, 2 for bad input, or 130 if interrupted."""
    argv = sys.argv[1:] if argv is None else argv
    arguments = build_parser().parse_args(argv or ["app"])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe uses the code page, which cannot encode every name or mark.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run_command(arguments)
    except InputError as error:
        return _report_error(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reading process, such as `head`, has exited.
        sys.stdout = None
    except OSError as error:
        if error.filename is not None:
            return _report_error(InputError(f"{error.filename}: {error.strerror}."))
        if error.errno not in _WRITE_ERROR_CODES:
            raise
        sys.stdout = None  # otherwise the flush at exit fails again, and prints the error
        return _report_error(InputError(f"The output cannot be written: {error.strerror}."))
    return 0


def _run_command(arguments: argparse.Namespace) -> None:
    if sys.stdout is None:
        raise OSError(errno.EBADF, "standard output is closed")
    if arguments.command != "train":
        get_model_warning()  # raises InputError for a damaged NONSTD_MODEL before any work starts
    if arguments.command != "app":
        validate_paths(arguments)
    module = _COMMAND_MODULES.get(arguments.command, _DEFAULT_COMMAND_MODULE)
    resolve_name(f"nonstd.cli.{module}:run_{arguments.command}")(arguments)
    sys.stdout.flush()


def _report_error(error: InputError) -> int:
    with suppress(OSError):
        print(f"nonstd: {error}", file=sys.stderr)
    return 2


class _EscapingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Escape `message`, which may quote file names from a shell's wildcard expansion."""
        super().error(escape_control_characters(message))


def build_parser() -> argparse.ArgumentParser:
    parser = _EscapingParser(
        prog="nonstd", description=f"{nonstd.__doc__} With no command, opens the dashboard."
    )
    parser.add_argument("--version", action="version", version=f"nonstd {nonstd.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str, has_method: bool = False) -> argparse.ArgumentParser:
        methods = "".join(f"\n  {item.name:<22}{item.description}" for item in METHODS.values())
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            parents=[_build_shared_options()],
            epilog=f"methods:{methods}" if has_method else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if has_method:
            command.add_argument(
                "--method",
                choices=METHODS,
                default=DEFAULT_METHOD,
                metavar="M",
                help="default: %(default)s",
            )
        return command

    app = commands.add_parser("app", help="open the dashboard")
    app.add_argument("path", nargs="?", metavar="PATH", help=f"a saved case, or {_PATH_HELP}")
    app.add_argument("--port", type=int, help="default: the first free one from 8501")
    app.add_argument("--no-browser", action="store_true", help="only start the server")
    app.add_argument("--serve", metavar="HOST", help="let other machines in, at this address")
    app.add_argument("--listen", metavar="ADDRESS", help="with --serve, if not HOST's own")
    app.add_argument("--most", type=int, metavar="N", help="browsers under --serve (default: 50)")
    app.add_argument("--idle", type=float, metavar="MINUTES", help="drop idle work (--serve: 120)")

    scan = add_command("scan", "words, marks and N for each text")
    scan.add_argument("path", metavar="PATH", help=_PATH_HELP)
    scan.add_argument("--out", metavar="FILE", help="write a .csv or .xlsx file")

    similarity = add_command("similarity", "M or a distance between authors or texts")
    similarity.add_argument("path", metavar="PATH", help=_PATH_HELP)
    similarity.add_argument("--out", metavar="FILE", help="write a .csv or .xlsx file")
    similarity.add_argument("--measure", choices=["m", "style", "delta"], default="m")
    similarity.add_argument("--words", type=int, default=1000, metavar="N", help="for delta: 1000")
    similarity.add_argument("--texts", action="store_true", help="single texts, unsigned ones too")
    similarity.add_argument("--frequencies", action="store_true", help="the words' table instead")
    similarity.add_argument("--balanced", action="store_true", help="default: M as published")

    evaluate = add_command(
        "evaluate", "how often a method is right, by cross-validation", has_method=True
    )
    evaluate.add_argument("path", metavar="PATH", help=_PATH_HELP)
    evaluate.add_argument("--label", default="author", metavar="COLUMN", help="what to predict")
    evaluate.add_argument("--groups", metavar="COLUMN", help="keep equal values in one fold")
    evaluate.add_argument("--folds", type=int, default=10, metavar="K", help="default: 10")
    evaluate.add_argument("--shuffle", action="store_true", help="random folds, not stretches")
    evaluate.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    evaluate.add_argument("--out", metavar="FILE", help="write each text's prediction")
    _add_report_options(evaluate)

    attribute = add_command("attribute", "who wrote each questioned text", has_method=True)
    attribute.add_argument("known", metavar="KNOWN", help=f"texts with authors: {_PATH_HELP}")
    attribute.add_argument("questioned", metavar="QUESTIONED", help=_PATH_HELP)
    attribute.add_argument("--pooled", action="store_true", help="treat them as one writer's")
    attribute.add_argument("--rival", metavar="NAME", help="the rival in the report's evidence")
    _add_report_options(attribute)

    verify = add_command("verify", "whether one person wrote each questioned text")
    verify.add_argument("known", metavar="KNOWN", help=f"the suspect's texts: {_PATH_HELP}")
    verify.add_argument("questioned", metavar="QUESTIONED", help=_PATH_HELP)
    verify.add_argument(
        "--reference", metavar="PATH", help="texts by eight other people or more, of the same kind"
    )
    verify.add_argument("--suspect", metavar="NAME", help="if KNOWN has several authors")
    verify.add_argument("--pooled", action="store_true", help="treat them as one writer's")
    _add_report_options(verify)

    def add_unsupervised_command(name: str, summary: str) -> argparse.ArgumentParser:
        command = add_command(name, summary)
        command.add_argument("path", metavar="PATH", help=_PATH_HELP)
        command.add_argument("--out", metavar="FILE", help="write a .csv or .xlsx file")
        _add_report_options(command)
        return command

    cluster = add_unsupervised_command("cluster", "which texts are one person's")
    cluster.add_argument("--writers", type=int, metavar="N", help="default: estimate it")
    add_unsupervised_command("link", "which accounts (authors) are one person's")
    segment = add_unsupervised_command(
        "segment", "where the writer changes, among messages or in one text"
    )
    segment.add_argument("--of", metavar="NAME", help="an author, a file, or a text's id")
    segment.add_argument(
        "--all", action="store_true", help="several authors or files as one history"
    )
    segment.add_argument("--known", metavar="PATH", help="candidates, for who wrote each stretch")

    train = commands.add_parser("train", help="rebuild the style model and every fitted number")
    train.add_argument("path", metavar="FOLDER", help="a table of authors and texts for each kind")
    train.add_argument("--out", metavar="FOLDER", required=True, help="where the files go")
    train.add_argument("--only", action="append", metavar="STEP", help="default: every step")
    return parser


def _add_report_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--report", metavar="FILE", help="write a report: .docx or .html")
    command.add_argument(
        "--force", action="store_true", help="let --report replace an existing file"
    )


def _build_shared_options() -> _EscapingParser:
    shared = _EscapingParser(add_help=False)
    shared.add_argument("--json", action="store_true", help="print JSON instead of a table")
    reading = shared.add_argument_group("where a file is ambiguous")
    reading.add_argument("--text-column", metavar="COLUMN")
    reading.add_argument("--author-column", metavar="COLUMN")
    reading.add_argument(
        "--sheet-columns",
        nargs=3,
        action="append",
        default=[],
        metavar=("SHEET", "TEXT", "AUTHOR"),
        help='one sheet\'s own columns; AUTHOR may be ""',
    )
    reading.add_argument("--no-header", action="store_true", help="the first row is a text")
    reading.add_argument("--dates", choices=["day-first", "month-first"], help="for 01/02/2024")
    reading.add_argument(
        "--usual-columns", action="store_true", help="go by names, though another holds more text"
    )
    reading.add_argument(
        "--author", metavar="NAME", help="of files that name none; a phone's owner"
    )
    reading.add_argument(
        "--author-from", metavar="PLACE", help='"sheet", "name", "name 2" or "folder 1"'
    )
    reading.add_argument("--encoding", metavar="NAME", help="of files that are not UTF-8")
    for flag, metavar, summary in (
        ("--keep", "REASON", "put back what is left out as signature, quotation, forward..."),
        ("--one-text", "FILE", "read this file as one person's text, whatever it looks like"),
    ):
        reading.add_argument(flag, action="append", default=[], metavar=metavar, help=summary)
    detection = shared.add_argument_group("what counts as non-standard")
    detection.add_argument(
        "--word-list",
        default="default",
        metavar="LIST",
        help='"default", "published" (Guo and Qi\'s list and rules), or a file of words',
    )
    for flag, metavar, summary in (
        ("--without", "CATEGORY", "do not mark this category"),
        ("--standard", "WORD", "rule this word standard"),
        ("--non-standard", "WORD", "rule this word non-standard"),
    ):
        detection.add_argument(flag, action="append", default=[], metavar=metavar, help=summary)
    return shared
