"""
The base form and the fields with which pages and the API change settings.

No error message here repeats the value, which can hold a secret.
"""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar, Self

import httpx
from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models, transaction
from django.http import HttpRequest

from agents.web.forms import EditForm
from decisions.providers.transport import FOUNDRY_PATH
from decisions.secrets import seal

MAX_KEY_LENGTH = 4096
HOST = re.compile(rb"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f:.]+")
PASTED_ROUTE = re.compile(r"/(systemone|decisions|chat/completions|responses|models)$", re.IGNORECASE)
TRAILING_V1 = re.compile(r"/v1$", re.IGNORECASE)
ANY_VERSION = re.compile(r"/v\d")
# Any page of OpenRouter's site, or its API without /api.
OPENROUTER = re.compile(r"https?://(?:www\.)?((?:\w+\.)?openrouter\.ai)(?:[/?#]\S*)?", re.IGNORECASE)
# Azure's portal shows a bare resource, a project or one deployment's route. All are served at /openai/v1.
AZURE_RESOURCE = re.compile(
    r"(https://[\w-]+\.(?:openai|cognitiveservices|services\.ai)\.azure\.(?:com|us|cn))"
    r"(?:/(?:(?:openai|models|api/projects|v1)\b[^?#\s]*)?)?(?:\?api-version=[\w.-]+)?",
    re.IGNORECASE,
)
# A deployment's route is known by its path, also behind a gateway of the company's own.
AZURE_DEPLOYMENT = re.compile(r"([^?#]+)/openai/deployments/[^?#\s]+(?:\?api-version=[\w.-]+)?", re.IGNORECASE)

one_line = RegexValidator(r"[\x00-\x1f\x7f-\x9f]", "Enter one line, with no control characters.", inverse_match=True)


def origin_of(url: str) -> str:
    """Returns the scheme, host and port of a stored URL."""
    return "/".join(url.split("/", 3)[:3])


class RootUrlField(forms.CharField):
    """A System One server's root, stored without /v1."""

    def to_python(self, value: Any) -> str:
        if not (typed := super().to_python(value)):
            return ""
        # Foundry's portal shows the resource or a project, and serves decisions under a path of its own.
        if resource := AZURE_RESOURCE.fullmatch(typed):
            typed = resource[1] + FOUNDRY_PATH
        origin, path = _split(typed)
        return origin + TRAILING_V1.sub("", path)


class BaseUrlField(forms.CharField):
    """An OpenAI-compatible base URL, stored with /v1 unless its path names another version."""

    def to_python(self, value: Any) -> str:
        if not (typed := super().to_python(value)):
            return ""
        origin, path = _split(_api_of(typed))
        path = TRAILING_V1.sub("/v1", path)
        return origin + (path if ANY_VERSION.search(path) else f"{path}/v1")


class KeyField(forms.CharField):
    """A provider key. Its value is never sent back to the browser."""

    default_validators = [
        RegexValidator(
            r"\A[!-~]+\Z", "A key has only ASCII letters, digits and signs, with no spaces or line breaks inside it."
        )
    ]

    def __init__(self, label: str) -> None:
        # Anything else invites the browser to fill in the user's own password.
        widget = forms.PasswordInput({"autocomplete": "new-password"})
        super().__init__(label=label, required=False, max_length=MAX_KEY_LENGTH, widget=widget)


def _api_of(typed: str) -> str:
    """Returns the OpenAI-compatible base of an address of Azure's or OpenRouter's, and any other as it is."""
    if match := OPENROUTER.fullmatch(typed):
        return f"https://{match[1]}/api/v1"
    if match := AZURE_RESOURCE.fullmatch(typed) or AZURE_DEPLOYMENT.fullmatch(typed):
        return f"{match[1]}/openai/v1"
    return typed


def checked_url(typed: str) -> httpx.URL:
    """Parses a typed URL. Raises ValidationError unless a request could be sent to it."""
    if not typed.lower().startswith(("http://", "https://")):
        raise ValidationError("Start the URL with http:// or https://.")
    if " " in typed or "\\" in typed or not typed.isprintable():
        raise ValidationError("A URL cannot hold spaces, backslashes or invisible characters.")
    scheme, _, rest = typed.partition(":")
    try:
        url = httpx.URL(f"{scheme.lower()}:{rest}")
        usable = url.host and HOST.fullmatch(url.raw_host.lower()) and (url.port is None or 0 < url.port < 65536)
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise ValidationError("The URL needs a valid host name and port.")
    return url


def _split(typed: str) -> tuple[str, str]:
    """Checks a typed URL. Returns its origin in lower case, and its path without an ending such as /models."""
    if "@" in origin_of(typed):
        raise ValidationError("Take the user name and password out of the URL. A key has a field of its own.")
    if "?" in typed or "#" in typed:
        raise ValidationError("Take the query or fragment (from ? or # onwards) out of the URL.")
    url = checked_url(typed)
    path = re.sub(r"/+", "/", url.raw_path.decode()).rstrip("/")
    return f"{url.scheme}://{url.netloc.decode().lower()}", PASTED_ROUTE.sub("", path)


@dataclass(frozen=True)
class StoredKey:
    """Describes one provider key that a form manages."""

    field: str
    label: str
    attribute: str  # Where the model keeps it, sealed.
    url: str | None = None  # The field of the URL that it is sent to, if people can change that.

    @property
    def remove_field(self) -> str:
        return f"remove_{self.field}"


class ChangeForm(EditForm, forms.ModelForm):  # type: ignore[type-arg]
    """
    Changes a row of settings, seals its keys and logs what changed.
    Once it is valid, `instance` holds the new, unsaved settings and `before` the saved ones.
    """

    keys: ClassVar[tuple[StoredKey, ...]] = ()

    def __init__(self, data: Mapping[str, Any] | None = None, *, instance: models.Model, by: User) -> None:
        super().__init__(data, instance=copy(instance))
        self.before, self.by = instance, by
        self.dropped_keys: list[StoredKey] = []
        for field in self.fields.values():
            if isinstance(field, forms.CharField):
                field.validators = [*field.validators, one_line]
        for key in self.keys:
            self._add_fields_for(key)

    @classmethod
    def amending(cls, instance: models.Model, changes: Mapping[str, Any], *, by: User) -> Self:
        """Returns a bound form that keeps whatever `changes` leaves out. A key of None is removed."""
        removals = {key.remove_field: True for key in cls.keys if changes.get(key.field, "") is None}
        return cls({**cls(instance=instance, by=by).initial, **changes, **removals}, instance=instance, by=by)

    def unshown_values(self) -> dict[str, str]:
        return {key.attribute: getattr(self.before, key.attribute) for key in self.keys}

    def clean(self) -> None:
        for key in self.keys:
            if clash := self._clash_over(key):
                self.add_error(key.field, ValidationError(clash, "clash"))
                continue
            if entered := self.cleaned_data.get(key.field):
                setattr(self.instance, key.attribute, seal(entered))
            elif self.cleaned_data.get(key.remove_field):
                setattr(self.instance, key.attribute, "")
            elif getattr(self.before, key.attribute) and self._moves_to_another_origin(key):
                setattr(self.instance, key.attribute, "")
                self.dropped_keys.append(key)

    @property
    def lost_typed_key(self) -> bool:
        """Whether a key was typed into a form that has errors, and so must be typed again."""
        return bool(self.errors) and any(self.data.get(key.field) for key in self.keys)

    def setting_names(self) -> list[str]:
        """Lists the attributes of the row that can change, in the order in which they are logged."""
        return [field.name for field in self.instance._meta.fields]

    def changed_settings(self) -> list[str]:
        return [name for name in self.setting_names() if getattr(self.instance, name) != getattr(self.before, name)]

    def submit(self) -> bool:
        """Saves and logs a valid form, and says whether it was one."""
        if self.is_valid() and (changed := self.changed_settings()):
            self._write(changed)
        return self.is_valid()

    def report_saved(self, request: HttpRequest) -> None:
        messages.success(request, "Saved." if self.changed_settings() else "Nothing was changed.")
        if self.dropped_keys:
            messages.warning(
                request, "The URL changed, so its stored key was dropped. Enter it again if one is needed."
            )

    def log(self, detail: str) -> None:
        raise NotImplementedError

    @transaction.atomic
    def _write(self, changed: list[str]) -> None:
        """Writes only what changed, so that it does not undo a concurrent change to another setting."""
        detail = "\n".join(map(self._describe, changed))
        row = self.instance
        if self.before.pk is not None:
            row = type(row)._default_manager.select_for_update(no_key=True).get(pk=row.pk)
            # A URL and its key are written as a pair, or a concurrent change could send one's key to the other's URL.
            pairs = [{key.url, key.attribute} for key in self.keys if key.url]
            for name in set(changed).union(*(pair for pair in pairs if pair.intersection(changed))):
                setattr(row, name, getattr(self.instance, name))
        row.save()
        self.log(detail)

    def _add_fields_for(self, key: StoredKey) -> None:
        field = self.fields[key.field] = KeyField(key.label)
        if not getattr(self.before, key.attribute):
            field.widget.attrs["placeholder"] = "None stored"
            return
        field.widget.attrs["placeholder"] = "Stored. Leave blank to keep it"
        if key.url:
            field.help_text = "If the URL gets another scheme, host or port, the key is dropped unless entered again."
        self.fields[key.remove_field] = forms.BooleanField(label="Remove the stored key", required=False)

    def _clash_over(self, key: StoredKey) -> str | None:
        """Says why a key cannot be set or removed from a page that was opened before someone else's change."""
        entered = self.cleaned_data.get(key.field)
        if entered and key.url and self.changed_since_drawn(key.url):
            return "Someone changed the URL after you opened the page. Check that this key is meant for it."
        if (entered or self.cleaned_data.get(key.remove_field)) and self.changed_since_drawn(key.attribute):
            return "Someone changed this key after you opened the page. Save again to replace that with your change."
        return None

    def _moves_to_another_origin(self, key: StoredKey) -> bool:
        if key.url is None or key.url not in self.cleaned_data:
            return False
        return origin_of(self.cleaned_data[key.url]) != origin_of(getattr(self.before, key.url))

    def _describe(self, name: str) -> str:
        old, new = getattr(self.before, name), getattr(self.instance, name)
        key = next((key for key in self.keys if key.attribute == name), None)
        if key is None:
            return f"{name}: {_shown(old)} → {_shown(new)}"
        if key in self.dropped_keys:
            return f"{key.field}: dropped, because the URL changed"
        return f"{key.field}: {'removed' if not new else 'replaced' if old else 'set'}"


def _shown(value: object) -> str:
    match value:
        case bool():
            return "on" if value else "off"
        case Decimal():
            return f"{value.normalize():f}"
        case None | "":
            return "(blank)"
    return str(value)
