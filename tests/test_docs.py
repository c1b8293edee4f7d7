"""Keeps the docs true where a program can tell: their links, the paths that they name, and the variables."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
SOURCE = ("meshsite", "agents", "decisions")

CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?://)([^)#]*)(?:#([^)]*))?\)")
REPOSITORY_PATH = re.compile(r"(?<![\w/.~-])(?:meshsite|agents|decisions|templates|static|tests|docs|\.ci)/[\w./-]*")
ENVIRONMENT_LOOKUPS = ("os.getenv", "os.environ.get", "os.environ.pop", "os.environ.setdefault")
# Hugging Face's library reads these on our behalf.
READ_BY_LIBRARIES = {"HF_TOKEN", "HF_ENDPOINT"}

every_page = pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub makes from a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def variables_read_in(file):
    """The environment variables that a module looks up, by a literal name or by one of its own constants."""
    source = file.read_text(encoding="utf-8")
    if "environ" not in source and "getenv" not in source:
        return
    module = ast.parse(source)
    constants = {ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    for node in ast.walk(module):
        match node:
            case ast.Call(func=function, args=[name, *_]) if ast.unparse(function) in ENVIRONMENT_LOOKUPS:
                pass
            case ast.Subscript(value=mapping, slice=name, ctx=ast.Load()) if ast.unparse(mapping) == "os.environ":
                pass
            case _:
                continue
        if isinstance(name := constants.get(ast.unparse(name), name), ast.Constant):
            yield name.value


@every_page
def test_every_link_leads_to_a_file_and_a_heading_that_exist(page):
    broken = []
    for path, anchor in LINK.findall(prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@every_page
def test_every_repository_path_that_is_named_exists(page):
    named = REPOSITORY_PATH.findall(page.read_text(encoding="utf-8"))
    assert [path for path in named if not (ROOT / path.rstrip(".")).exists()] == []


def test_the_readme_lists_every_page_once():
    listed = re.findall(r"^\| \[[^]]+\]\(docs/([^)]+)\)", prose(README), re.MULTILINE)
    assert sorted(listed) == [page.name for page in DOCS]


def test_the_table_of_variables_lists_exactly_those_that_the_code_reads():
    files = [file for folder in (*SOURCE, "tests") for file in (ROOT / folder).rglob("*.py")]
    read = {name for file in files for name in variables_read_in(file)}
    listed = re.findall(r"^\| `(\w+)` \|", prose(ROOT / "docs" / "environment.md"), re.MULTILINE)
    assert sorted(listed) == sorted(read | READ_BY_LIBRARIES)
