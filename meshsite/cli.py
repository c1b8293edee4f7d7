"""`meshsite`, `python -m meshsite` and `manage.py`: Django's commands, with the database made ready for them."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from importlib.metadata import version
from typing import NoReturn

import django
import psycopg
from django.core.management import ManagementUtility, get_commands
from django.db import OperationalError

from meshsite.home import InstallationError
from meshsite.postgres.database import database_ready, migration_lock, private_cluster
from meshsite.processes.lifeline import follow_parent
from meshsite.processes.loading import loading_code

OWN_COMMANDS = {
    "Use": ["serve", "find", "run", "statements"],
    "Measure and teach": ["evaluate", "accuracy", "teachpurposes"],
    "Administer": ["link", "token", "ledger", "erase", "backup", "restore", "reseal"],
    "Run one part of an installation": ["web", "worker", "modelserver"],
}
# `serve`, `run` and `restore` are here because they check their arguments first, and then ready it themselves.
WITHOUT_DATABASE = {
    "check",
    "collectstatic",
    "compilemessages",
    "diffsettings",
    "findstatic",
    "makemessages",
    "sendtestemail",
    "restore",
    "run",
    "serve",
    "startapp",
    "startproject",
    "statements",
}
NOT_MIGRATED_FIRST = {
    "backup",
    "makemigrations",
    "migrate",
    "optimizemigration",
    "showmigrations",
    "sqlmigrate",
    "squashmigrations",
}
PROMPTS = {"shell", "dbshell"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "meshsite.settings")
    arguments = sys.argv[1:] or ["help"]
    _handle_signals(arguments[0])
    try:
        _run(["meshsite", *arguments], supervised=follow_parent())
    except KeyboardInterrupt:
        sys.exit(130)
    except (InstallationError, OSError, OperationalError, psycopg.OperationalError) as error:
        if "--traceback" in arguments:
            raise
        _fail(error)


def _handle_signals(name: str) -> None:
    """Makes SIGTERM act as Ctrl-C, so that there is one way to clean up. A shell would ignore that, so it exits."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143) if name in PROMPTS else signal.raise_signal(signal.SIGINT))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup it stays ignored.
        signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))


def _run(argv: list[str], *, supervised: bool) -> None:
    name = argv[1]
    if name in ("version", "--version"):
        print(version("meshsite"))
        return
    if name == "web":
        _allow_host(argv[2:])
    with loading_code():
        django.setup()
    utility = ManagementUtility(argv)
    if argv[1:] in (["help"], ["--help"], ["-h"]):
        print(_overview(utility))
        return
    if argv[1:] == ["help", "django"]:
        print(utility.main_help_text())
        return
    if name not in get_commands():
        utility.execute()
        return
    with loading_code():
        command = utility.fetch_command(name)
    parser = command.create_parser(argv[0], name)
    parser.called_from_command_line = True
    options = parser.parse_args(argv[2:])  # Help and mistakes are answered before any database starts.
    with ExitStack() as stack:
        if _needs_database(name, options):
            stack.enter_context(database_ready(migrate=not supervised and name not in NOT_MIGRATED_FIRST))
        if name == "migrate":
            stack.enter_context(migration_lock())
        if name == "dbshell" and (cluster := private_cluster()):
            os.environ["PATH"] = os.pathsep.join([str(cluster.programs), *os.get_exec_path()])
        command.run_from_argv(argv)


def _overview(utility: ManagementUtility) -> str:
    """Lists Meshsite's own commands, each with the first sentence of its help."""
    lines = ["Usage: meshsite COMMAND [options]"]
    for heading, names in OWN_COMMANDS.items():
        lines += ["", f"{heading}:"]
        lines += [f"  {name:<15}{utility.fetch_command(name).help.partition('. ')[0].rstrip('.')}" for name in names]
    return "\n".join([*lines, "", "`meshsite COMMAND --help` explains one. `meshsite help django` lists Django's too."])


def _allow_host(arguments: list[str]) -> None:
    """Tells the settings which host `web` will listen on, since they are read before its arguments are."""
    parser = ArgumentParser(add_help=False)
    parser.add_argument("--host", nargs="?")
    if host := parser.parse_known_args(arguments)[0].host:
        os.environ["MESHSITE_BIND_HOST"] = host.strip("[] ")


def _needs_database(name: str, options: Namespace) -> bool:
    if name == "modelserver":
        return not options.prepare
    if name == "check":
        return bool(options.databases)
    return name not in WITHOUT_DATABASE


def _fail(error: Exception) -> NoReturn:
    if isinstance(error, InstallationError):
        sys.exit(str(error))
    if isinstance(error, OSError):
        sys.exit(f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error))
    # Later lines are hints, or details that can quote a row.
    first_line = str(error).partition("\n")[0]
    sys.exit(f"Cannot use the database: {' '.join(first_line.split())}")
