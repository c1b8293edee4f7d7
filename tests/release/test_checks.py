"""The checks themselves: each notices a break, and lets an addition pass."""

import sys
from copy import deepcopy
from importlib import import_module

import pytest

from tests.release import interface, openapi, python_names
from tests.release.outside import differences, lost_rows
from tests.release.records import FORMATS, read

FIRST = FORMATS / "1"
MODULE = """
import enum
from dataclasses import dataclass
from json import dumps

LIMIT = 3

class Failure(ValueError): ...

class Colour(enum.Enum):
    RED = "red"

@dataclass
class Point:
    x: int
    y: int = 0

    @property
    def size(self): ...
    def move(self, by): ...

class Box:
    def __init__(self):
        self.items = []

async def ask(state, model="small", *, purpose): ...
"""


@pytest.fixture
def breaks_after(tmp_path, monkeypatch):
    """Records MODULE, replaces one piece of its text, and gives what the check then finds."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    file = tmp_path / "released_example.py"
    file.write_text(MODULE)

    def check(old, new):
        described = python_names.describe_modules({file.stem: python_names.own_names(import_module(file.stem))})
        assert old in MODULE
        file.write_text(MODULE.replace(old, new))
        del sys.modules[file.stem]
        return "\n".join(python_names.breaks(described))

    yield check
    sys.modules.pop(file.stem, None)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("LIMIT = 3", "", "LIMIT is gone"),
        ("LIMIT = 3", "import no_such_module", "cannot be imported"),
        ("(ValueError)", "(Exception)", "Failure is no longer a builtins.ValueError"),
        ('"red"', '"crimson"', "Colour.RED is no longer 'red'"),
        ("x: int", "left: int", "Point.x is gone"),
        ("y: int = 0", "y: int", "Point() now requires y"),
        ("@property", "", "Point.size has become a method"),
        ("def move", "def shift", "Point.move is gone"),
        ("def move", "async def move", "Point.move has become async"),
        ("self.items", "self.things", "Box.items is gone"),
        ("async def ask", "def ask", "ask is no longer async"),
        ("(state,", "(text,", "ask lost the parameter state"),
        ("(state,", "(state, route=None,", "ask takes its arguments in another order"),
        ('model="small", *', '*, model="small"', "ask takes model as keyword-only"),
        ('"small"', '"large"', "ask changed the default of model"),
        ("purpose)", "purpose, cause)", "ask requires the new parameter cause"),
    ],
)
def test_a_broken_python_name_is_noticed(breaks_after, old, new, complaint):
    assert complaint in breaks_after(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from json import dumps", ""),
        ("y: int = 0", "y: int = 0\n    z: int = 0"),
        ("*, purpose)", "route=None, *, cause=None, purpose='')"),
        ("class Failure(ValueError): ...", "class Problem(ValueError): ...\nFailure = Problem"),
    ],
)
def test_additions_and_aliases_are_no_break(breaks_after, old, new):
    assert breaks_after(old, new) == ""


PORT = {"takes": 1, "default": 80}
SET = {"takes": 1, "default": None, "choices": ["lost"]}


@pytest.mark.parametrize(
    ("check", "released", "complaint"),
    [
        (interface.command_breaks, {"lost": {}}, "lost is gone"),
        (interface.command_breaks, {"web": {"--lost": PORT}}, "web --lost is gone"),
        (interface.command_breaks, {"web": {"--port": PORT}}, "web --port changed `default` from 80 to 8000"),
        (interface.command_breaks, {"accuracy": {"--set": SET}}, "accuracy --set has fewer choices"),
        (interface.command_breaks, {"backup": {}}, "backup argument 1 is now required"),
        (interface.variable_breaks, ["MESHSITE_LOST"], "MESHSITE_LOST is no longer read"),
        (interface.page_breaks, ["/runs/<int:id>/lost/"], "/runs/<int:id>/lost/ is gone"),
        (interface.page_breaks, ["/review/lost/", "/review/<slug:key>/"], "/review/lost/ is now answered by"),
        (interface.task_breaks, {"finders.lost": "async def()"}, "finders.lost is gone"),
        (interface.task_breaks, {"finders.carry_out_run": "async def(lost)"}, "lost the parameter lost"),
        (interface.table_breaks, {"lost.run": "finders_run: id"}, "lost.run is gone"),
        (interface.table_breaks, {"finders.run": "lost_run: id"}, "finders.run no longer has lost_run"),
        (interface.table_breaks, {"finders.run": "finders_run: id lost"}, "finders.run no longer has lost"),
        (interface.migration_breaks, {"agents.0001_initial": "0" * 64}, "agents.0001_initial was edited"),
        (interface.migration_breaks, {"agents.0001_lost": "0" * 64}, "agents.0001_lost is gone"),
    ],
)
def test_something_that_only_the_release_had_is_noticed(check, released, complaint):
    assert complaint in "\n".join(check(released))


NEEDED = {"in": "query", "name": "page", "required": True, "schema": {"type": "integer"}}
NULLABLE = {"anyOf": [{"type": "string"}, {"type": "null"}]}


def finder_route(document):
    return document["paths"]["/api/finders"]["post"]


def schema_of(document, part):
    name = part["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    return document["components"]["schemas"][name]


def sent(document):
    return schema_of(document, finder_route(document)["requestBody"])


def received(document):
    return schema_of(document, finder_route(document)["responses"]["201"])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda d: d["paths"].pop("/api/finders"), "POST /api/finders is gone"),
        (lambda d: finder_route(d)["responses"].pop("201"), "201 is gone"),
        (lambda d: finder_route(d).pop("security"), "authorised in another way"),
        (lambda d: finder_route(d)["parameters"].append(NEEDED), "query:page is now required"),
        (lambda d: sent(d)["properties"].pop("topic"), "body.topic is gone"),
        (lambda d: sent(d).setdefault("required", []).append("topic"), "body.topic is now required"),
        (lambda d: sent(d)["properties"].update(topic={"type": "integer"}), "was null or string, and is integer"),
        (lambda d: sent(d)["properties"]["topic"].update(maxLength=1), "body.topic has a stricter maxLength"),
        (lambda d: received(d)["properties"].pop("slug"), "201.slug is gone"),
        (lambda d: received(d)["required"].remove("slug"), "201.slug may now be left out"),
        (lambda d: received(d)["properties"].update(slug=NULLABLE), "201.slug was string, and is null or string"),
    ],
)
def test_a_broken_api_is_noticed(change, complaint):
    released = read(FIRST, "openapi")
    change(changed := deepcopy(released))
    assert complaint in "\n".join(openapi.breaks(released, changed))


def test_new_routes_and_optional_fields_are_no_break():
    released = read(FIRST, "openapi")
    changed = deepcopy(released)
    changed["paths"]["/api/new"] = changed["paths"]["/api/finders"]
    sent(changed)["properties"]["new"] = received(changed)["properties"]["new"] = NULLABLE
    assert openapi.breaks(released, changed) == []


@pytest.mark.parametrize(
    ("now", "complaints"),
    [
        ({"items": [{"id": 1, "new": 2}], "new": 3}, []),
        ({"items": [{"id": 2}]}, ["run.items[0].id was 1, and is 2"]),
        ({"items": [{}]}, ["run.items[0].id is gone"]),
        ({"items": []}, ["run.items was [{'id': 1}], and is []"]),
    ],
)
def test_an_answer_may_gain_fields_and_nothing_else(now, complaints):
    assert list(differences({"items": [{"id": 1}]}, now, "run")) == complaints


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        ({"notes": [{"id": "2", "text": None}, {"id": "1", "text": "a", "new": "b"}]}, 0),
        ({"notes": [{"id": "1", "text": "b"}]}, 1),
        ({"notes": [{"id": "1"}]}, 1),
        ({}, 1),
    ],
)
def test_a_table_may_gain_rows_and_columns_and_nothing_else(now, lost):
    assert len(list(lost_rows({"notes": [{"id": "1", "text": "a"}]}, now))) == lost
