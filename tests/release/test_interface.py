"""Everything that a release offered is still offered. More may be added."""

from tests.release import interface, openapi, python_names
from tests.release.records import RELEASES, read
from tests.support.cast import ApiClient


def assert_none(breaks):
    found = list(breaks)
    assert not found, "\n".join(["A release offered something that today's code does not:", *found])


def test_no_release_has_lost_its_record():
    assert [folder.name for folder in RELEASES] == [str(number + 1) for number in range(max(len(RELEASES), 1))]


def test_python_names_can_be_imported_and_called_as_before(release):
    assert_none(python_names.breaks(read(release, "python")))


def test_commands_keep_their_flags_and_defaults(release):
    assert_none(interface.command_breaks(read(release, "commands")))


def test_environment_variables_are_still_read(release):
    assert_none(interface.variable_breaks(read(release, "variables")))


def test_every_page_keeps_its_address(release):
    assert_none(interface.page_breaks(read(release, "pages")))


def test_stored_jobs_still_find_their_tasks(release):
    assert_none(interface.task_breaks(read(release, "tasks")))


def test_app_labels_tables_and_columns_keep_their_names(release):
    assert_none(interface.table_breaks(read(release, "tables")))


def test_released_migrations_are_never_edited(release):
    assert_none(interface.migration_breaks(read(release, "migrations")))


def test_the_api_offers_all_that_its_released_document_did(release, administrator):
    today = ApiClient(administrator).get("/api/openapi.json").json()
    assert_none(openapi.breaks(read(release, "openapi"), today))
