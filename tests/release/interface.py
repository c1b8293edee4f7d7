"""
Describes the commands, addresses, tasks, tables and environment variables of the code that is imported.

Each `…_breaks` function takes such a description of a release, and yields a sentence for each thing that is missing.
"""

import ast
import hashlib
import inspect
import re
from argparse import SUPPRESS
from importlib import import_module
from pathlib import Path

from django.apps import apps
from django.core.management import BaseCommand, get_commands, load_command_class
from django.db.migrations.loader import MigrationLoader
from django.urls import Resolver404, URLResolver, get_resolver, resolve
from procrastinate.contrib.django import app

from tests.release.python_names import OUR_PACKAGES, call_breaks, describe_call

PLACEHOLDER = re.compile(r"<(?:(\w+):)?\w+>")


def commands(docs):
    """Our own commands with their arguments, and by name alone those of Django's that the docs tell people to use."""
    return {
        name: _arguments(name) if _is_ours(package) else {}
        for name, package in sorted(get_commands().items())
        if _is_ours(package) or re.search(rf"meshsite {name}\b", docs)
    }


def command_breaks(released):
    for name, was in released.items():
        if name not in get_commands():
            yield f"{name} is gone"
        elif was or _is_ours(get_commands()[name]):
            yield from (f"{name} {why}" for why in _argument_breaks(was, _arguments(name)))


def _arguments(name):
    parser = load_command_class(get_commands()[name], name).create_parser("meshsite", name)
    on_every_command = {action.dest for action in BaseCommand().create_parser("meshsite", name)._actions}
    described, position = {}, 0
    for action in parser._actions:
        if action.dest in on_every_command or action.help == SUPPRESS:
            continue
        # Flags that share a destination share the first one's default.
        default = next(other.default for other in parser._actions if other.dest == action.dest)
        facts = {"takes": 1 if action.nargs is None else action.nargs, "default": default}
        facts |= {"required": True} if action.required and action.nargs != "*" else {}
        facts |= {"sets": action.const} if action.nargs == 0 else {}
        facts |= {"choices": list(action.choices)} if action.choices else {}
        position += not action.option_strings
        described |= dict.fromkeys(action.option_strings or [f"argument {position}"], facts)
    return described


def _argument_breaks(released, today):
    for name, was in released.items():
        if (now := today.get(name)) is None:
            yield f"{name} is gone"
            continue
        made_optional = name.startswith("argument") and (was["takes"], now["takes"]) == (1, "?")
        for fact in () if made_optional else ("takes", "default", "sets"):
            if now.get(fact) != was.get(fact):
                yield f"{name} changed `{fact}` from {was.get(fact)!r} to {now.get(fact)!r}"
        if "choices" in now and not ("choices" in was and set(was["choices"]) <= set(now["choices"])):
            yield f"{name} has fewer choices"
    for name, now in today.items():
        if now.get("required") and not released.get(name, {}).get("required"):
            yield f"{name} is now required"


def variables(docs):
    return sorted(set(re.findall(r"\b(?:MESHSITE_[A-Z_]+|HF_[A-Z_]+|DATABASE_URL)\b", docs)))


def variable_breaks(released):
    """A variable counts as read if its name is a whole string in the source. A mention in a message is not enough."""
    files = [file for package in OUR_PACKAGES for file in Path(import_module(package).__path__[0]).rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    # Hugging Face's library reads its own variables.
    uses_the_hub = any("huggingface_hub" in line for line in imports)
    for name in released:
        if name not in strings and not (name.startswith("HF_") and uses_the_hub):
            yield f"{name} is no longer read"


def pages():
    """Every address but the API's operations, which the OpenAPI document lists."""

    def routes(patterns, prefix):
        for entry in patterns:
            route = f"{prefix}{entry.pattern}"
            yield from routes(entry.url_patterns, route) if isinstance(entry, URLResolver) else [route]

    every = set(routes(get_resolver().url_patterns, "/"))
    return sorted(
        route for route in every if not route.startswith("/api/") or route in ("/api/docs", "/api/openapi.json")
    )


def page_breaks(released):
    """An address that has fallen through to another released page's pattern is gone too."""
    shapes = {PLACEHOLDER.sub("*", route): route for route in released}
    for route in released:
        try:
            match = resolve(PLACEHOLDER.sub(lambda found: "7" if found[1] == "int" else "a-word", route))
        except Resolver404:
            yield f"{route} is gone"
            continue
        if (taken_by := shapes.get(PLACEHOLDER.sub("*", f"/{match.route}"), route)) != route:
            yield f"{route} is now answered by {taken_by}"


def tasks():
    return {name: describe_call(task.func) for name, task in sorted(_tasks().items()) if _is_ours(task.func.__module__)}


def task_breaks(released):
    """A stored job names its task, and passes every argument by keyword."""
    today = _tasks()
    for name, line in released.items():
        if name in today:
            yield from (f"{name} {why}" for why in call_breaks(line, today[name].func))
        else:
            yield f"{name} is gone"


def _tasks():
    app.perform_import_paths()
    return app.tasks


def tables():
    """By `app_label.model`: the table's name, then its columns."""
    models = [model for model in apps.get_models(include_auto_created=True) if _is_ours(model._meta.app_config.name)]
    return {
        meta.label_lower: f"{meta.db_table}: {' '.join(field.column for field in meta.concrete_fields)}"
        for meta in sorted((model._meta for model in models), key=lambda meta: meta.label_lower)
    }


def table_breaks(released):
    today = tables()
    for label, was in released.items():
        if label not in today:
            yield f"{label} is gone"
        elif lost := [word.rstrip(":") for word in was.split() if word not in today[label].split()]:
            yield f"{label} no longer has {', '.join(lost)}"


def migrations():
    """Each file's SHA-256, by app label and name, wherever its folder is."""
    return {
        f"{label}.{name}": hashlib.sha256(Path(inspect.getfile(type(migration))).read_bytes()).hexdigest()
        for (label, name), migration in sorted(MigrationLoader(None).disk_migrations.items())
        if _is_ours(type(migration).__module__)
    }


def migration_breaks(released):
    today = migrations()
    for name, digest in released.items():
        if today.get(name) != digest:
            yield f"{name} was edited" if name in today else f"{name} is gone"


def _is_ours(module):
    return module.partition(".")[0] in OUR_PACKAGES
