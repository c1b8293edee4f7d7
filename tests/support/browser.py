"""Chromium, and real web and worker processes on the tests' database."""

import os

import pytest
from django.conf import settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.db import connection
from playwright.sync_api import expect, sync_playwright
from psycopg.conninfo import make_conninfo

from meshsite.postgres.database import connection_parameters
from tests.support import chromium
from tests.support.cast import PASSWORD
from tests.support.installation import PATIENCE_SECONDS, Installation

PATIENCE_MS = PATIENCE_SECONDS * 1000


def installation_on_test_database(**env):
    env = {"MESHSITE_SECRET_KEY": settings.SECRET_KEY, "MESHSITE_SIGNING_KEY": settings.SIGNING_KEYS[0], **env}
    return Installation(database_url=make_conninfo(**connection_parameters()), env=env)


@pytest.fixture(scope="session")
def site(migrated):
    """A web process, with `url`. The worker is a fixture of its own, as it would take other tests' jobs."""
    with installation_on_test_database() as installation:
        yield installation.web()


@pytest.fixture
def worker(db):
    with installation_on_test_database() as installation:
        yield installation.start("worker")


@pytest.fixture
def page(db, site, monkeypatch):
    """Fails the test on a script error or a breach of the Content-Security-Policy."""
    if not chromium.program():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Chromium on PATH or in the CHROMIUM variable.")
    # Playwright keeps an event loop running in this thread, which the ORM would take for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    expect.set_options(timeout=PATIENCE_MS)
    problems = []
    with sync_playwright() as playwright:
        browser = chromium.launch(playwright)
        context = browser.new_context(base_url=site.url, viewport={"width": 1440, "height": 900})
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda event: problems.append(event.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        yield context.new_page()
        browser.close()
        # Under that loop Django keeps a second connection, which would go stale when a test crashes PostgreSQL.
        connection.close()
    assert not problems


def sign_in(page, user):
    # The web process has the real settings, which do not know the tests' quick hash. One round keeps this one quick.
    user.password = PBKDF2PasswordHasher().encode(PASSWORD, "tests-need-no-random-salt", iterations=1)
    user.save(update_fields=["password"])
    chromium.sign_in(page, user.username, PASSWORD)
