"""What forms share: the base of every form that edits something stored, and the filters of lists."""

import hashlib
import json
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from agents.models import Agent
from agents.web.paging import Position

SNAPSHOT = "snapshot"
LONGEST_QUOTED = 600


class AgentField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """A choice of agent. It shows the slug too, since two agents may share a name."""

    def __init__(self, agents: QuerySet[Agent], **options: Any) -> None:
        super().__init__(agents, to_field_name="slug", **options)

    def label_from_instance(self, obj: Agent) -> str:
        return f"{obj.name} ({obj.slug})"


class CursorField(forms.CharField):
    def clean(self, value: Any) -> Position | None:
        try:
            return Position.parse(value) if value else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class PeriodForm(forms.Form):
    since = forms.DateField(label="From (UTC)", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To (UTC)", required=False, widget=forms.DateInput({"type": "date"}))

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This day is before the first.")


class EditForm(forms.BaseForm):
    """
    Saves only what the person changed, so that a page opened earlier does not undo what others have saved since.

    Mix it in before `Form` or `ModelForm`, give the stored values as `initial` or `instance` also when it is bound,
    and put `{{ form.snapshot }}` in the template. A field that the person left alone then takes the stored value. One
    that they and someone else both changed gets an error, keeps their input, and is theirs if they save again.
    Lock the row before binding, so that nothing changes between this check and the save.
    """

    def snapshot(self) -> SafeString:
        """Returns a hidden input that records, as digests, the stored values at the time that the page is drawn."""
        return format_html('<input type="hidden" name="{}" value="{}">', SNAPSHOT, json.dumps(self._digests()))

    def unshown_values(self) -> dict[str, str]:
        """Returns stored values that no field shows, such as a sealed key, for `changed_since_drawn` to watch."""
        return {}

    def added_by_the_page(self, name: str) -> bool:
        """Whether a field is one that the page's own script added, so that nothing is stored for it yet."""
        return False

    def changed_since_drawn(self, name: str) -> bool:
        """Whether someone has changed a field's stored value, or an unshown one, since the page was drawn."""
        stored = self._digests().get(name)
        return (self._drawn() or {}).get(name, stored) != stored

    def full_clean(self) -> None:
        clashes = self._merge_with_stored()
        super().full_clean()
        for name in clashes:
            message = f"Someone changed this to {self._stored_in_words(name)} after you opened the page."
            self.add_error(name, ValidationError(f"{message} Save again to replace that with yours.", "clash"))

    def _digests(self) -> dict[str, str]:
        # A browser does not post a disabled field, so the page counts as not having had it.
        shown = {name: _digest(field, self[name].initial) for name, field in self.fields.items() if not field.disabled}
        return shown | {name: _digest(forms.Field(), value) for name, value in self.unshown_values().items()}

    def _drawn(self) -> dict[str, str] | None:
        """Returns the posted snapshot. A program sends none, and neither does a page from an earlier release."""
        try:
            return dict(json.loads(str(self.data[SNAPSHOT]))) if isinstance(self.data, QueryDict) else None
        except (KeyError, ValueError, TypeError):
            return None

    def _merge_with_stored(self) -> list[str]:
        """Puts the stored value in each field that the person left alone, and returns the fields that clash."""
        if (drawn := self._drawn()) is None:
            return []
        data: QueryDict = self.data.copy()  # type: ignore[attr-defined]
        clashes = []
        for name, field in self.fields.items():
            posted, stored = _digest(field, self[name].data), _digest(field, self[name].initial)
            if field.disabled or posted == stored or self.added_by_the_page(name):
                continue
            # A field that the page did not have yet counts as left alone.
            if drawn.get(name, posted) == posted:
                value = field.prepare_value(self[name].initial)
                values = value if isinstance(value, list | tuple) else [] if value is None else [value]
                data.setlist(self.add_prefix(name), [str(one) for one in values])
            elif drawn[name] != stored:
                clashes.append(name)
        self.data = data
        return clashes

    def _stored_in_words(self, name: str) -> str:
        field = self.fields[name]
        value = _normalised(field, self[name].initial)
        if isinstance(field, forms.BooleanField):
            return "on" if self[name].initial else "off"
        labels = {str(option): label for option, label in getattr(field, "choices", [])}
        words = Truncator(labels.get(value, value)).chars(LONGEST_QUOTED)
        return f"“{words}”" if value or value in labels else "blank"


def _normalised(field: forms.Field, value: Any) -> str:
    """Returns the same text for a stored value as for that value posted back by a browser."""
    value = field.prepare_value(value)
    with suppress(ValidationError):
        value = field.prepare_value(field.to_python(value))
    if isinstance(value, list | tuple):
        return ", ".join(sorted(map(str, value)))
    if isinstance(value, Decimal) and value.is_finite():
        return str(value.normalize()) if abs(value.adjusted()) > 20 else f"{value.normalize():f}"
    return "\n".join(str("" if value is None else value).splitlines())


def _digest(field: forms.Field, value: Any) -> str:
    return hashlib.sha256(_normalised(field, value).encode(errors="replace")).hexdigest()[:12]
