"""Ties the Dockerfile and the compose file to the real commands, variables and folders. It needs no Docker."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from django.core.management import load_command_class

from decisions.builtin.store import default_cache
from meshsite.home import home
from meshsite.postgres.cluster import SETTINGS
from meshsite.postgres.database import connection_parameters
from meshsite.public_url import public_url
from tests.support.installation import free_port

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / ".container"
DOCKERFILE = (FOLDER / "Dockerfile").read_text().replace("\\\n", "")
COMPOSE = yaml.safe_load((FOLDER / "compose.yaml").read_text())
MESHSITE, POSTGRES = COMPOSE["services"]["meshsite"], COMPOSE["services"]["postgres"]


def instruction(name):
    (found,) = re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)
    return found


@pytest.fixture
def environment(monkeypatch):
    """Sets the container's variables, with the compose file's defaults."""
    variables = dict(pair.split("=") for pair in instruction("ENV").split()) | MESHSITE["environment"]
    variables = {name: re.sub(r"\$\{\w+:-(.*)\}", r"\1", value) for name, value in variables.items() if name != "PATH"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


def test_the_command_is_real_and_listens_where_the_printed_link_leads(environment):
    program, name, *arguments = json.loads(instruction("CMD"))
    options = load_command_class("meshsite", name).create_parser(program, name).parse_args(arguments)
    assert (program, options.host, str(options.port)) == ("meshsite", "0.0.0.0", instruction("EXPOSE"))
    assert MESHSITE["ports"] == [f"{urlsplit(public_url(environment['MESHSITE_URL'])).netloc}:{options.port}"]


def test_the_variables_are_real_and_lead_to_the_database_with_no_password_written_down(environment):
    documented = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "environment.md").read_text(), re.MULTILINE)
    assert set(environment) - set(documented) == {"PGPASSWORD", "XDG_CACHE_HOME"}
    found, server = connection_parameters(), POSTGRES["environment"]
    assert COMPOSE["services"][found["host"]] is POSTGRES
    assert (found["user"], found["dbname"]) == (server["POSTGRES_USER"], server["POSTGRES_DB"])
    assert environment["PGPASSWORD"] == server["POSTGRES_PASSWORD"]
    assert server["POSTGRES_PASSWORD"].startswith("${POSTGRES_PASSWORD:?")


@pytest.mark.skipif(sys.platform != "linux", reason="The cache is elsewhere on macOS.")
def test_the_keys_and_the_model_are_on_volumes_that_an_ordinary_account_owns(environment):
    mounted = dict(volume.split(":") for volume in MESHSITE["volumes"])
    assert home() == Path(mounted["home"])
    assert default_cache().is_relative_to(mounted["models"])
    assert set(mounted) < set(COMPOSE["volumes"])
    assert list(mounted.values()) == json.loads(instruction("VOLUME"))
    uid, owned = re.search(r"useradd --uid ([1-9]\d*) .* install -d -o meshsite .* 700 (.*)", DOCKERFILE).groups()
    assert (instruction("USER"), owned.split()) == (f"{uid}:{uid}", list(mounted.values()))


def test_the_database_matches_pg_dump_and_is_set_as_the_private_one_is():
    assert re.findall(r"postgresql-client-(\d+)", DOCKERFILE) == re.findall(r"^postgres:(\d+)", POSTGRES["image"])
    given = dict(argument.removeprefix("--").split("=") for argument in POSTGRES["command"][1:])
    assert given == {name: SETTINGS[name] for name in given}


def test_the_build_sees_what_the_wheel_is_made_from_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {"pyproject.toml", project["project"]["readme"], *wheel["packages"], *wheel["force-include"]}
    rules = re.findall(r"^[^#\n].*", (FOLDER / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert (rules[0], {rule[1:] for rule in rules if rule.startswith("!")}) == ("*", needed)
    assert (FOLDER / MESHSITE["build"]["context"] / MESHSITE["build"]["dockerfile"]).samefile(FOLDER / "Dockerfile")


def test_the_health_check_passes_only_while_the_site_answers(site):
    _, flag, code = json.loads(instruction("HEALTHCHECK").partition(" CMD ")[2])

    def status(port):
        command = [sys.executable, flag, code.replace(instruction("EXPOSE"), str(port))]
        return subprocess.run(command, capture_output=True).returncode

    assert (status(site.port), status(free_port())) == (0, 1)
