"""
Records a release. In a clean checkout of the commit that is being released, with the next free number:

    uv run python -m tests.release.record 2

Then commit `formats/2`. The tests find it by themselves, and go on checking the earlier records too.

First add any newly released Python modules to the lists in `python_names.py`, and any new kind of row or page to
`sample.py`, which refuses to leave one of our tables empty. Use the oldest PostgreSQL that you can, since an older
`pg_restore` may not read a newer dump. Format 1 was made with PostgreSQL 15.

| File | Holds |
|---|---|
| `python`, `commands`, `variables`, `pages`, `openapi` | What the release offered to programs and people. |
| `tasks`, `tables`, `migrations` | The names that its stored data depends on. |
| `backup.dump` | A small installation, saved by `meshsite backup` just after its worker was killed. |
| `rows.json.gz` | Every row of that database. |
| `sample` | The installation's made-up secrets, and the ids of its unfinished work. |
| `answers`, `columns`, `visits`, `sockets` | What the release's API, exports, pages and sockets gave for that data. |
| `finished` | What the release made of the interrupted run, once it had a worker again. |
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
    from tests.release.sample import record_data

    record_interface(release)
    record_data(release)


if __name__ == "__main__":
    main(*sys.argv[1:])
