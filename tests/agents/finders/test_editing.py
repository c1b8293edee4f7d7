"""Making, changing and deleting finders, and what that does to the runs that used them."""

from importlib import import_module

import pytest
from django.apps import apps
from lxml import html

from agents.finders.folders import local_folder
from agents.finders.models import Finder, Run
from agents.finders.starting import create_run
from tests.agents.finders.running import carried_out, exported, new_run
from tests.support.cast import ApiClient, signed_in

CONDITION = "Is `statement` about a fee?"


@pytest.fixture
def client(operator):
    return signed_in(operator)


@pytest.fixture
def fees(db):
    return Finder.objects.create(slug="fees", name="Hall fees", objective="Find the fees.", conditions=[CONDITION])


def form_on(response):
    return html.fromstring(response.content).get_element_by_id("finder")


def save(client, form, **typed):
    return client.post(form.action, dict(form.form_values()) | typed)


def migration(name):
    return import_module(f"agents.finders.migrations.{name}")


@pytest.mark.parametrize("deleted", [False, True])
def test_a_run_shows_the_finder_that_it_ran_with(client, operator, agent, fees, folder, decision_model, deleted):
    run = carried_out(create_run(agent=agent, finder=fees, folder=local_folder(folder)))
    changes = {"slug": "leaks", "name": "Leaks", "objective": "Find leaks.", "conditions": "Leaks?\nAny leaks?"}
    assert save(client, form_on(client.get("/finders/fees/edit/")), **changes).status_code == 302
    if deleted:
        client.post("/finders/leaks/delete/")
    assert Finder.objects.filter(name="Leaks").exists() != deleted
    client.get("/finders/")  # This shows the messages, which name the finder as it is now.

    pages = [client.get(path).text for path in ("/", "/runs/", f"/runs/{run.pk}/result/")]
    assert all("Hall fees" in page and "Find the fees." in page and "leaks" not in page.lower() for page in pages)
    assert "Is the statement about a fee?" in pages[2]
    rows, record = exported(client, run)
    assert [row["finder"] for row in rows] == ["Hall fees"]
    for shown in (record["run"], ApiClient(operator).get(f"/api/agents/{agent.slug}/runs/{run.pk}").json()):
        assert (shown["finder"], shown["finder_name"], shown["conditions"]) == ("fees", "Hall fees", [CONDITION])


def test_stored_runs_take_their_finders_names_at_the_upgrade(agent, fees, folder):
    with_finder, without = new_run(agent, folder), new_run(agent, folder)
    Run.objects.filter(pk=with_finder.pk).update(finder=fees)
    migration("0004_run_keeps_its_finders_name").copy_names(apps, None)
    names = {run: (run.finder_slug, run.title) for run in Run.objects.all()}
    assert names == {with_finder: ("fees", "Hall fees"), without: ("", "Find the fees.")}


def test_the_demos_finder_keeps_its_slug_and_can_be_renamed(client, operator):
    form = form_on(client.get("/finders/price-changes/edit/"))
    refused = save(client, form, slug="prices")
    assert "cannot be changed" in refused.context["form"].errors["slug"][0]
    assert "Delete</button>" not in refused.text
    by_api = ApiClient(operator).patch("/api/finders/price-changes", {"slug": "prices"})
    assert (by_api.status_code, by_api.json()["detail"][0]["loc"][-1]) == (422, "slug")
    assert client.post("/finders/actions/delete/", dict(form.form_values())).status_code == 404

    save(client, form, name="Prices")
    assert client.post("/runs/demo/").status_code == 302
    assert Run.objects.get().title == "Prices"


def test_an_upgrade_restores_the_demo_where_its_finder_had_lost_its_slug(client):
    Finder.objects.filter(slug="price-changes").update(slug="mine", threshold=0.2)
    for _ in range(2):
        migration("0006_restore_the_demos_finder").restore(apps, None)
    migration("0010_prices_in_context").reword(apps, None)
    assert dict(Finder.objects.values_list("slug", "threshold")) == {"mine": 0.2, "actions": 0.6, "price-changes": 0.7}
    assert client.post("/runs/demo/").status_code == 302
    assert "Price changes (mine)" in client.get("/runs/new/").text


def test_a_name_in_any_script_gets_a_slug_of_its_own(client):
    form, long = form_on(client.get("/finders/new/")), "a" * 60
    names = ["Решения", "決定", "Решения 2024", "Отчёт 2024", f"{long} one", f"{long} two"]
    for name in names:
        assert save(client, form, name=name, objective="Find them.").status_code == 302
    slugs = [Finder.objects.get(name=name).slug for name in names]
    assert slugs == ["finder", "finder-2", "2024", "2024-2", "a" * 50, "a" * 48 + "-2"]
    form = form_on(client.get("/finders/new/"))
    assert "“決定” already exists" in save(client, form, name="決定", objective="Find them.").text
    assert "a name or a slug" in save(client, form, objective="Find them.").text


def test_an_older_form_saves_only_what_was_changed_even_after_a_new_slug(client, fees):
    older, newer = (form_on(client.get("/finders/fees/edit/")) for _ in range(2))
    save(client, newer, slug="rents", conditions="A?\r\nB?", threshold="0.104")
    Finder.objects.create(slug="fees", objective="Another.")
    save(client, older, name="Rents")
    fees.refresh_from_db()
    assert (fees.name, fees.slug, fees.conditions, fees.threshold) == ("Rents", "rents", ["A?", "B?"], 0.104)
    assert Finder.objects.get(slug="fees").name == ""

    clash = save(client, older, threshold="0.3")
    assert "Someone changed this to “0.104”" in clash.text
    assert Finder.objects.get(pk=fees.pk).threshold == 0.104
    save(client, form_on(clash))
    assert Finder.objects.get(pk=fees.pk).threshold == 0.3


def test_saving_a_finder_that_was_deleted_meanwhile_loses_no_input(client, fees):
    older = form_on(client.get("/finders/fees/edit/"))
    fees.delete()
    again = save(client, older, objective="Find the rents.")
    assert "Someone deleted this finder" in again.text
    assert not Finder.objects.filter(slug="fees").exists()
    save(client, form_on(again))
    made = Finder.objects.get(slug="fees")
    assert (made.name, made.objective, made.conditions) == ("Hall fees", "Find the rents.", [CONDITION])
