"""
Records a release. In a clean checkout of the commit that is being released, with the next free number:

    uv run python -m tests.release.record 2

Then commit `formats/2`. The tests find it by themselves, and go on checking the earlier records too. If the release
offers more Python modules, first add them to the lists in `python_names.py`.
"""

import os
import sys
from pathlib import Path

import django
import httpx

import meshsite
from tests.release.records import FORMATS, write


def record_interface(release):
    from tests.release import interface, python_names
    from tests.support.installation import Installation

    checkout = Path(meshsite.__file__).parents[1]
    docs = "\n".join(file.read_text() for file in [checkout / "README.md", *checkout.glob("docs/*.md")])
    write(release, "python", python_names.describe_all())
    write(release, "commands", interface.commands(docs))
    write(release, "variables", interface.variables(docs))
    write(release, "pages", interface.pages())
    write(release, "tasks", interface.tasks())
    write(release, "tables", interface.tables())
    write(release, "migrations", interface.migrations())
    with Installation() as installation:
        site = installation.web()
        installation.command("createsuperuser", "--noinput", "--username", "ada", "--email", "")
        token = {"Authorization": f"Bearer {installation.command('token', 'ada').stdout.strip()}"}
        document = httpx.get(f"{site.url}/api/openapi.json", headers=token, timeout=60, trust_env=False)
        write(release, "openapi", document.raise_for_status().json())


def main(number):
    release = FORMATS / str(int(number))
    release.mkdir(parents=True)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    record_interface(release)


if __name__ == "__main__":
    main(*sys.argv[1:])
