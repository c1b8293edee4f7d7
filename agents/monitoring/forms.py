"""The forms with which pages and the API set the rules for alerts, and webhooks."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from agents.configuration.forms import ChangeForm, StoredKey, checked_url
from agents.models import Event
from agents.monitoring import checks
from agents.monitoring.models import AlertRules, Webhook

MOST_WEBHOOKS = 20
LONGEST_URL = 2000
TOPICS = ("alerts", "runs", "cases", "checkpoints")
URL = StoredKey("url", "URL", "sealed_url")
SECRET = StoredKey("secret", "Signing secret", "sealed_secret")


class RulesForm(ChangeForm):
    class Meta:
        model = AlertRules
        fields = ["failure_percent", "accuracy_percent", "cap_percent", "other_model"]
        labels = {
            "failure_percent": "Failed calls, over (%)",
            "accuracy_percent": "Accuracy, under (%)",
            "cap_percent": "Daily cap spent, from (%)",
            "other_model": "Another model answers",
        }
        widgets = {name: forms.NumberInput({"placeholder": "Off"}) for name in fields if name.endswith("_percent")}
        help_texts = {
            "failure_percent": f"Of an agent’s latest calls, once it has made {checks.FEWEST_CALLS}.",
            "accuracy_percent": f"On a question’s latest reported outcomes, once it has {checks.FEWEST_OUTCOMES}.",
            "cap_percent": "For each agent that has a cap.",
            "other_model": "The same model is asked for, but the provider says that a new one answered.",
        }

    def log(self, detail: str) -> None:
        Event.log(self.by, "changed the rules for alerts", detail)


class WebhookUrlField(forms.CharField):
    """A receiver's whole URL. Unlike a provider's, it may hold a password or a query."""

    widget = forms.URLInput({"autocomplete": "off", "spellcheck": "false"})

    def to_python(self, value: Any) -> str:
        typed = super().to_python(value)
        return str(checked_url(typed)) if typed else ""


class WebhookForm(ChangeForm):
    """Adds or changes a webhook. After a new one is saved, `secret` holds its signing secret."""

    keys = (URL,)
    secret = ""

    class Meta:
        model = Webhook
        fields = ["alerts", "runs", "cases", "references", "checkpoints", "paused"]
        labels = {
            "alerts": "Alerts, as they fire and clear",
            "runs": "Runs, as they end",
            "cases": "People’s answers to waiting cases",
            "references": "Send each case’s reference too",
            "checkpoints": "A daily checkpoint of the ledger",
        }
        help_texts = {
            "references": "A reference can name a person, and erasure cannot reach the receiver’s copy.",
            "paused": "Deliveries wait until you untick this. Tests are still sent.",
        }

    def __init__(self, data: Mapping[str, Any] | None = None, *, instance: Webhook, by: User) -> None:
        super().__init__(data, instance=instance, by=by)
        self.is_new = instance.pk is None
        url = self.fields[URL.field] = WebhookUrlField(label=URL.label, max_length=LONGEST_URL, required=self.is_new)
        url.help_text = "It is stored encrypted, and only its host is shown again."
        url.widget.attrs["placeholder"] = "https://" if self.is_new else "Stored. Leave blank to keep it"
        self.fields.pop(URL.remove_field, None)
        self.order_fields([URL.field])

    def clean(self) -> None:
        super().clean()
        if not any(self.cleaned_data.get(topic) for topic in TOPICS):
            self.add_error("alerts", "Choose at least one thing to report.")
        if self.is_new and Webhook.objects.count() >= MOST_WEBHOOKS:
            self.add_error(URL.field, ValidationError(f"There can be {MOST_WEBHOOKS} webhooks. Delete one first."))
        if self.is_new:
            self.secret = self.instance.renew_secret()

    def setting_names(self) -> list[str]:
        return [URL.attribute, *self.Meta.fields]

    def log(self, detail: str) -> None:
        if self.is_new:
            ticked = ", ".join(name for name in self.Meta.fields if self.cleaned_data[name])
            Event.log(self.by, "added a webhook", f"{self.instance}: {ticked}")
        else:
            Event.log(self.by, "changed a webhook", f"{self.instance}\n{detail}")
