from collections.abc import Iterator
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction
from django.db.models import Model

from agents.configuration.agents import AgentForm
from agents.configuration.decision_settings import DecisionSettingsForm
from agents.configuration.forms import StoredKey
from agents.models import Agent, Event
from agents.monitoring.forms import SECRET, URL
from agents.monitoring.models import Webhook
from agents.sealing.removals import prove_under_the_current_key
from decisions.models import DecisionSettings
from decisions.secrets import UnreadableKey, seal, unseal


class Command(BaseCommand):
    help = "Encrypts stored keys and webhooks under the current secret key. Put old ones in MESHSITE_OLD_SECRET_KEYS."

    def handle(self, *args: Any, **options: Any) -> None:
        resealed, unreadable = 0, []
        with transaction.atomic():
            for row, key in _stored_keys():
                try:
                    setattr(row, key.attribute, seal(unseal(getattr(row, key.attribute))))
                except UnreadableKey:
                    unreadable.append(f"{key.label} ({row})")
                else:
                    row.save()
                    resealed += 1
            prove_under_the_current_key()
            summary = f"Resealed {resealed} of {resealed + len(unreadable)} stored keys."
            Event.log(None, "resealed the stored keys", summary)
        self.stdout.write(summary)
        if unreadable:
            raise CommandError(
                f"No known secret key opens: {', '.join(unreadable)}. "
                "Add the earlier secret key to MESHSITE_OLD_SECRET_KEYS, or enter these keys again."
            )


def _stored_keys() -> Iterator[tuple[Model, StoredKey]]:
    """Yields each key that is set, with its row, which it locks."""
    for rows, keys in (
        (DecisionSettings.objects, DecisionSettingsForm.keys),
        (Agent.objects, AgentForm.keys),
        (Webhook.objects, (URL, SECRET)),
    ):
        for row in rows.select_for_update(no_key=True):
            yield from ((row, key) for key in keys if getattr(row, key.attribute))
