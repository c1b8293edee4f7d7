import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import get_commands

from tests.support.installation import Installation

COUNT_USERS = "from django.contrib.auth import get_user_model; print(get_user_model().objects.count(), flush=True)"


@pytest.fixture
def installation():
    with Installation() as installation:
        yield installation


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def only_line(done):
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    return line


def test_first_commands_may_race_and_leave_nothing_running(installation):
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda _: installation.command("shell", "-v0", "-c", COUNT_USERS), range(2)))
    assert [each.stdout for each in done] == ["0\n", "0\n"]
    assert not installation.cluster.answers()

    waiting = installation.start("shell", "-v0", "-c", f"{COUNT_USERS}; import signal; signal.pause()")
    waiting.wait_for_output("0\n")
    assert installation.cluster.answers()
    waiting.stop(signal.SIGTERM)
    assert not installation.cluster.answers()
    assert "Traceback" not in waiting.output


def test_help_mistakes_and_checks_start_no_database(installation):
    assert "--port" in installation.command("web", "--help").stdout
    assert "invalid int value" in installation.command("web", "--port", "eighty", check=False).stderr
    installation.command("check")
    assert not installation.cluster.layout.folder.exists()


def test_an_unreachable_database_is_one_line_without_the_password(installation, closed_port):
    url = f"postgresql://ada:hunter2@127.0.0.1:{closed_port}/mesh"
    line = only_line(installation.command("migrate", env={"DATABASE_URL": url}, check=False))
    assert line.startswith("Cannot use the database")
    assert "refused" in line
    assert "hunter2" not in line


def test_a_public_url_with_a_path_is_one_line(installation):
    done = installation.command("check", env={"MESHSITE_URL": "https://example.org/mesh"}, check=False)
    assert "with no path" in only_line(done)


def test_an_unusable_home_is_one_line(installation):
    installation.home.write_text("a file")
    assert str(installation.home) in only_line(installation.command("migrate", check=False))


def test_a_busy_port_is_one_line_before_any_database_starts(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = only_line(installation.command("serve", "--port", port, check=False))
    assert f"Port {port} is already in use" in line
    assert not installation.cluster.layout.folder.exists()


def test_help_lists_our_own_commands_with_djangos_a_step_away(installation):
    ours = {
        name for name, app in get_commands().items() if app.partition(".")[0] in ("meshsite", "agents", "decisions")
    }
    listed = re.findall(r"^  (\w+) +\w", installation.command("--help").stdout, re.MULTILINE)
    assert (listed[0], set(listed)) == ("serve", ours)
    assert "makemigrations" in installation.command("help", "django").stdout
