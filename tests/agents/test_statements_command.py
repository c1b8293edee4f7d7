import json
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from tests.agents.documents.samples import SCAN, pdf, png, typeset


def test_it_prints_json_without_a_database_on_any_terminal(tmp_path):
    file = tmp_path / "notice.md"
    file.write_bytes("# Fees\r\nThey rise to €5.".encode("cp1252"))
    nowhere = {"MESHSITE_HOME": str(tmp_path / "home"), "DATABASE_URL": f"postgresql:///none?host={tmp_path}"}
    environment = os.environ | nowhere | {"DJANGO_SETTINGS_MODULE": "meshsite.settings", "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "meshsite", "statements", file]
    assert json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout) == [
        {"text": "Fees", "start": 2, "end": 6, "line": 1},
        {"text": "They rise to €5.", "start": 7, "end": 23, "line": 2},
    ]


def test_it_reads_a_pdf_and_says_what_it_left_out(tmp_path, capsys):
    file = tmp_path / "notice"
    file.write_bytes(pdf(typeset("Fees rise."), SCAN))
    call_command("statements", file)
    printed = capsys.readouterr()
    assert [(statement["text"], statement["page"]) for statement in json.loads(printed.out)] == [("Fees rise.", 1)]
    assert "Page 2" in printed.err


@pytest.mark.parametrize(("name", "cause"), [("photo.txt", "an image"), ("missing.txt", "No such file")])
def test_it_fails_with_the_cause(tmp_path, name, cause):
    (tmp_path / "photo.txt").write_bytes(png())
    with pytest.raises(CommandError, match=cause) as failure:
        call_command("statements", tmp_path / name)
    assert failure.value.returncode == 1
