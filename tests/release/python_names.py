"""
Describes Python names in one line each, and says where today's code no longer fits such a description.

A line is `def(a, b=1, *, c=...)`, `async def(...)`, `class(its bases)`, `= 'the value'` for a member of an enum, or
`value` for anything else. A default is `...` unless it is a plain literal. A constructor is listed as `Class()`.
"""

import ast
import enum
import inspect
import logging
import pkgutil
import textwrap
from functools import cache, reduce
from importlib import import_module
from inspect import Parameter
from typing import ParamSpec, TypeVar

from asgiref.sync import iscoroutinefunction
from django.db.models import Model

OUR_PACKAGES = ("meshsite", "agents", "decisions")
MODULES = [
    "meshsite.thinker",
    *("decisions.door", "decisions.questions", "decisions.errors", "decisions.askers", "decisions.catalog"),
    *("decisions.routing", "decisions.ledger", "decisions.models"),
    *("agents.models", "agents.access", "agents.documents"),
    *("agents.finders.tools", "agents.finders.artifacts", "agents.finders.models"),
    *("agents.conversations.models", "agents.audit.models"),
]
PACKAGES_WITH_SUBMODULES = ["decisions.providers", "agents.thinker", "agents.conversations.purposes"]
SINGLE_NAMES = {"decisions.database": ["unit"]}

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
STARS = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}
# Django adds these to a model for its own use.
GENERATED = ("DoesNotExist", "MultipleObjectsReturned", "get_next_by_", "get_previous_by_")


def describe_all():
    modules = [*MODULES, *PACKAGES_WITH_SUBMODULES]
    for package in PACKAGES_WITH_SUBMODULES:
        modules += [found.name for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}.")]
    return describe_modules({module: own_names(import_module(module)) for module in sorted(modules)} | SINGLE_NAMES)


def describe_modules(names_by_module):
    found = {(m, name): getattr(import_module(m), name) for m, names in names_by_module.items() for name in names}
    paths = {value: f"{module}.{name}" for (module, name), value in found.items() if inspect.isclass(value)}
    described = {module: {} for module in names_by_module}
    for (module, name), value in found.items():
        described[module] |= _describe(name, value, paths)
    return described


def own_names(module):
    """What a module defines or lists in `__all__`, without its imports, loggers and type variables."""
    names = list(getattr(module, "__all__", []))
    for node in ast.parse(inspect.getsource(module) if _has_source(module) else "").body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names += [part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name)]
    public = [name for name in dict.fromkeys(names) if not name.startswith("_")]
    return [name for name in public if not isinstance(getattr(module, name), logging.Logger | TypeVar | ParamSpec)]


def breaks(described):
    """One sentence for each described name that a program could no longer use as it did."""
    found = []
    for module_name, lines in described.items():
        try:
            module = import_module(module_name)
        except ImportError as error:
            found.append(f"{module_name} cannot be imported: {error}")
            continue
        found += [f"{module_name}.{name} {why}" for name, line in lines.items() for why in _breaks(module, name, line)]
    return found


def describe_call(function):
    def literal(default):
        plain = default is Parameter.empty or type(default) in (type(None), bool, int, float, str)
        return default if plain else ...

    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([Parameter(one.name, one.kind, default=literal(one.default)) for one in parameters])
    return f"{'async ' if iscoroutinefunction(function) else ''}def{bare}".replace("=Ellipsis", "=...")


def call_breaks(line, function):
    """Why a call written for the signature in `line` might fail, or mean something else, with `function`."""
    if not callable(function):
        yield "cannot be called"
        return
    if line.startswith("async") != iscoroutinefunction(function):
        yield "is no longer async" if line.startswith("async") else "has become async"
    old = _parameters(inspect.signature(eval(f"lambda {line[line.index('(') + 1 : -1]}: None")))
    new = _parameters(inspect.signature(function))
    for name, was in old.items():
        if name not in new:
            yield f"lost the parameter {name}"
        elif new[name].kind != was.kind:
            yield f"takes {name} as {new[name].kind.description}, not {was.kind.description}"
        elif was.default is not Parameter.empty and new[name].default is Parameter.empty:
            yield f"now requires {name}"
        elif was.default not in (Parameter.empty, ...) and new[name].default != was.default:
            yield f"changed the default of {name} from {was.default!r} to {new[name].default!r}"
    for name, now in new.items():
        if name not in old and now.kind not in STARS and now.default is Parameter.empty:
            yield f"requires the new parameter {name}"
    was_order, order = ([n for n, one in each.items() if one.kind in POSITIONAL or n == "*"] for each in (old, new))
    if set(was_order) <= set(order) and order[: len(was_order)] != was_order:
        yield f"takes its arguments in another order: {', '.join(order)}"


def _parameters(signature):
    """By name, except for `*args` and `**kwargs`, whose names no caller sees."""
    return {STARS.get(one.kind, name): one for name, one in signature.parameters.items()}


def _describe(name, value, paths):
    if not inspect.isclass(value):
        return {name: describe_call(value) if inspect.isroutine(value) else "value"}
    nameable = paths | {base: f"builtins.{base.__name__}" for base in value.__mro__ if base.__module__ == "builtins"}
    bases = [nameable[base] for base in value.__mro__[1:-1] if base in nameable and base is not BaseException]
    lines = {name: f"class({', '.join(bases)})"}
    built_by_us = any("__init__" in vars(base) or "_fields" in vars(base) for base in _our_classes(value))
    if built_by_us and not issubclass(value, enum.Enum | Model):
        lines[f"{name}()"] = describe_call(value)
    for member in _members(value):
        found = getattr(value, member, None)
        if isinstance(found, enum.Enum) and isinstance(found, value):
            lines[f"{name}.{member}"] = f"= {found.value!r}"
        elif inspect.isclass(found) and found.__qualname__ == f"{value.__qualname__}.{member}":
            lines |= _describe(f"{name}.{member}", found, paths)
        else:
            is_method = inspect.isfunction(found) or inspect.ismethod(found)
            lines[f"{name}.{member}"] = describe_call(found) if is_method else "value"
    return lines


@cache
def _members(cls):
    """What the class and our own bases of it define, declare as a field, or set on `self`."""
    names = list(cls.__members__) if issubclass(cls, enum.Enum) else []
    special = set()
    for base in _our_classes(cls):
        names += [*vars(base), *inspect.get_annotations(base)]
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names += [node.attr] if ast.unparse(node.value) == "self" else []
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.endswith("__"):
                special |= {node.name} - {"__init__", "__post_init__", "__str__", "__repr__"}
    hidden = ("_", "Meta", *GENERATED) if issubclass(cls, Model) else "_"
    return sorted({name for name in names if name in special or not name.startswith(hidden)})


def _our_classes(cls):
    return [base for base in cls.__mro__ if base is cls or base.__module__.partition(".")[0] in OUR_PACKAGES]


def _has_source(module):
    """`inspect` raises an error for an empty file."""
    return bool(module.__loader__.get_source(module.__name__))


def _breaks(module, name, line):
    *owners, last = name.removesuffix("()").split(".")
    owner = reduce(lambda found, part: getattr(found, part, None), owners, module)
    if owner is None:
        return  # The owner's own line reports it.
    if not hasattr(owner, last):
        set_on_instances = line == "value" and inspect.isclass(owner) and last in _members(owner)
        if not (set_on_instances or name.endswith("()")):
            yield "is gone"
        return
    value = getattr(owner, last)
    if line.startswith(("def", "async def")):
        yield from call_breaks(line, value)
    elif line.startswith("= "):
        if getattr(value, "value", None) != ast.literal_eval(line[2:]):
            yield f"is no longer {line[2:]}"
    elif line.startswith("class"):
        yield from _class_breaks(value, filter(None, line[len("class(") : -1].split(", ")))
    elif owners and inspect.isfunction(value):
        yield "has become a method"


def _class_breaks(value, bases):
    if not inspect.isclass(value):
        yield "is no longer a class"
        return
    for base in bases:
        try:
            still = issubclass(value, pkgutil.resolve_name(base))
        except (ImportError, AttributeError):
            still = False
        if not still:
            yield f"is no longer a {base}"
