from copy import copy

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from agents.review.replays.sources import saved_sources
from decisions.models import DecisionSettings
from decisions.models.settings import source_setting
from decisions.secrets import seal, unseal
from decisions.sources import HOSTED_SOURCES
from tests.decisions.asking import ask
from tests.support.cast import ApiClient, signed_in


@pytest.mark.parametrize("source", HOSTED_SOURCES)
def test_every_hosted_source_is_set_up_called_resealed_and_offered(source, administrator, agent, provider, settings):
    setattr(settings, f"{source.name}_URL", provider.url)
    api = ApiClient(administrator)
    assert source not in saved_sources()
    shown = api.patch("/api/settings/decision", {f"{source}_api_key": "a-key", f"{source}_model": "a-model"}).json()
    assert (shown[f"{source}_key_set"], shown[f"{source}_model"]) == (True, "a-model")
    assert saved_sources()[source] == source.entry.provider

    page = signed_in(administrator).get("/settings/models/").text
    assert f'name="{source}_model" value="a-model"' in page
    assert f'name="remove_{source}_api_key"' in page
    assert f"<code>{source.entry.default_model}</code>" in page

    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new secret key", [settings.SECRET_KEY]
    call_command("reseal")
    settings.SECRET_KEY_FALLBACKS = []
    api.patch("/api/settings/decision", {"source": source})
    assert ask(agent).call.provider == source.entry.provider
    [sent] = provider.posts
    assert (sent.headers["Authorization"], sent.json["model"]) == ("Bearer a-key", "a-model")


def test_a_setting_without_a_column_is_stored_and_a_copy_keeps_its_own(db, monkeypatch):
    monkeypatch.setattr(DecisionSettings, "other_model", source_setting("other_model"), raising=False)
    before = DecisionSettings.load()
    after = copy(before)
    after.other_model = "small"
    after.save()
    assert (before.other_model, DecisionSettings.load().other_model) == ("", "small")


def test_settings_stored_by_the_first_release_migrate_whole(db):
    stored = {
        "enabled": False,
        "source": "openrouter",
        "typesafe_model": "jev-1",
        "sealed_typesafe_key": seal("first"),
        "openrouter_model": "typesafe/jev-2",
        "sealed_openrouter_key": seal("second"),
        "self_hosted_url": "http://127.0.0.1:9",
        "self_hosted_model": "kev",
        "sealed_self_hosted_key": seal("third"),
        "self_hosted_deadline": 7.5,
        "text_model": "tiny",
        "body_retention_days": 30,
        "thresholds": {"consent": 0.5},
    }
    released = MigrationLoader(connection).project_state(("decisions", "0001_initial")).apps
    # The last step at which this table was as released.
    call_command("migrate", "decisions", "0002", verbosity=0)
    try:
        released.get_model("decisions", "DecisionSettings")(**stored).save()
    finally:
        call_command("migrate", verbosity=0)
    migrated = DecisionSettings.load()
    assert {name: getattr(migrated, name) for name in stored} == stored
    assert unseal(migrated.sealed_openrouter_key) == "second"
