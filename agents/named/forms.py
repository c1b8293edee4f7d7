"""The forms that define a decision: one with a row for each question, and one that takes JSON."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict

from agents.access import Need, agents_for
from agents.models import Agent
from agents.named import definitions
from agents.named.models import Version
from agents.named.rows import QUESTION_TYPES, QuestionRow
from agents.web.forms import SNAPSHOT, AgentField, EditForm
from decisions.providers.strict_json import InvalidRequest, parse_json
from decisions.questions import Choice, Question, Questions

ROW_FIELD = re.compile(r"kind-([0-9]{1,3})")
ROW_PARTS = ("instructions", "kind", "name", "options", "threshold")
QUESTION_IDS = "question ids"
EXAMPLE = {
    "queue": Choice(
        "Which team should handle this ticket?",
        {"billing": "Invoices, charges and refunds", "technical": "Something does not work", "sales": "Buying more"},
    )
}


class DefinitionForm(EditForm, forms.Form):
    """
    Defines a decision or, given the `version` that is stored now, changes it. A subclass adds the questions' fields.

    A new decision's form opens with `questions` and `thresholds`.
    """

    as_json = False
    replaceable: Version | None = None  # The current version of a decision that already has the name.
    read_start = forms.BooleanField(
        label="Read text that is too long from its start",
        required=False,
        help_text="Otherwise such a call fails. The built-in model reads about 350 words.",
    )

    def __init__(
        self,
        data: QueryDict | None,
        *,
        user: User,
        version: Version | None = None,
        questions: Questions = EXAMPLE,
        thresholds: Mapping[str, float] | None = None,
        initial: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data, initial=initial)
        self.user, self.version = user, version
        if version:
            questions, thresholds = version.questions, version.thresholds
            self.initial["read_start"] = version.read_start
        else:
            self._add_identity()
        self._add_questions(questions, thresholds or {})
        self.rearranged = bool(version) and self.changed_since_drawn(QUESTION_IDS)
        if data and (self.rearranged or not version):
            # What the page showed is not what is stored in the same fields, so there is nothing to merge with.
            self.data = data = data.copy()
            data.pop(SNAPSHOT, None)

    def unshown_values(self) -> dict[str, str]:
        version = self.version
        return {QUESTION_IDS: json.dumps([version.decision_id, *version.questions])} if version else {}

    def clean(self) -> None:
        if self.rearranged:
            message = "Someone changed which questions this decision has after you opened the page."
            self.add_error(None, f"{message} Save again to replace their version with yours.")
        if not self.version:
            self._check_name()
        if not self.errors:
            self.questions, self.thresholds = self._read_questions()

    def save(self) -> Version:
        given, decision = self.cleaned_data, self.version.decision if self.version else None
        agent, name = (decision.agent, decision.name) if decision else (given["agent"], given["name"])
        settings = {"thresholds": self.thresholds, "read_start": given["read_start"]}
        return definitions.define(agent, name, questions=self.questions, by=self.user, **settings)

    def _add_questions(self, questions: Questions, thresholds: Mapping[str, float]) -> None:
        raise NotImplementedError

    def _read_questions(self) -> tuple[Questions, dict[str, float]]:
        """Returns the checked questions and thresholds, or adds errors to their fields."""
        raise NotImplementedError

    def _add_identity(self) -> None:
        self.fields["name"] = forms.CharField(
            help_text="Letters, digits, - and _. Your code asks by this name, so it cannot be changed later.",
            widget=forms.TextInput({"placeholder": "tickets", "autocapitalize": "none", "spellcheck": "false"}),
        )
        self.fields["agent"] = AgentField(
            agents_for(self.user, Need.OPERATE).filter(archived=False),
            empty_label=None,
            help_text="Its model answers, and its people see the calls.",
        )

    def _check_name(self) -> None:
        agent: Agent | None = self.cleaned_data.get("agent")
        if not (agent and (name := self.cleaned_data.get("name"))):
            return
        try:
            definitions.check_name(name)
        except InvalidRequest as error:
            self.add_error("name", f"The name {error.reason}.")
        if taken := agent.decisions.filter(name=name).first():
            # The box names one version, so that it cannot replace one that was saved after it was ticked.
            self.replaceable = taken.current
            if self.data.get("replace") != str(self.replaceable.pk):
                self.add_error("name", f"{agent.name} already has a decision with this name.")


class RowsForm(DefinitionForm):
    """Has the fields of `ROW_PARTS` for each question, numbered. The page adds rows, and empties one to remove it."""

    def _add_questions(self, questions: Questions, thresholds: Mapping[str, float]) -> None:
        for number, (name, question) in enumerate(questions.items(), 1):
            row = asdict(QuestionRow.of(name, question)) | {"threshold": thresholds.get(name)}
            self.initial.update({f"{part}-{number}": value for part, value in row.items()})
        posted = {int(found[1]) for key in self.data if (found := ROW_FIELD.fullmatch(key))}
        stored = set(range(1, len(questions) + 1)) if self.version or not self.is_bound else set()
        self.numbers = sorted(posted | stored)
        for number in self.numbers:
            self.fields |= _row_fields(number)

    def added_by_the_page(self, name: str) -> bool:
        return name not in self.initial

    def rows(self) -> list[dict[str, Any]]:
        return [{"number": n} | {part: self[f"{part}-{n}"] for part in ROW_PARTS} for n in self.numbers]

    def spare_row(self) -> dict[str, Any]:
        """Returns a blank row for the page to copy, with NUMBER where its number goes."""
        spare = forms.Form(initial={"kind-NUMBER": Choice.kind})
        spare.fields |= _row_fields("NUMBER")
        return {"number": "NUMBER"} | {part: spare[f"{part}-NUMBER"] for part in ROW_PARTS}

    def _read_questions(self) -> tuple[Questions, dict[str, float]]:
        questions: dict[str, Question] = {}
        thresholds: dict[str, float] = {}
        for number in self.numbers:
            *cells, threshold = (self.cleaned_data[f"{part}-{number}"] for part in ROW_PARTS)
            row = QuestionRow(**dict(zip(ROW_PARTS, cells, strict=False)))
            if row.blank:
                continue
            if (name := row.name or f"q{number}") in questions:
                self.add_error(f"name-{number}", "Another question has this id.")
                continue
            try:
                question = definitions.read_questions({name: row.document("It")})
                definitions.check_definition(question, {})
            except InvalidRequest as error:
                part = "name" if error.path == ("questions", name) else "options"
                self.add_error(f"{part}-{number}", f"This question {error.reason}.")
                continue
            questions |= question
            thresholds |= {} if threshold is None else {name: threshold}
        if not (questions or self.errors):
            self.add_error(None, "A decision needs at least one question.")
        try:
            definitions.check_definition(questions, thresholds)
        except InvalidRequest as error:
            self.add_error(None, f"The questions {error.reason}.")
        return questions, thresholds


class JsonForm(DefinitionForm):
    as_json = True

    def _add_questions(self, questions: Questions, thresholds: Mapping[str, float]) -> None:
        code = {"class": "code", "spellcheck": "false"}
        self.fields["questions"] = forms.CharField(
            help_text="By id, as in a System One request.", widget=forms.Textarea(code | {"rows": 20})
        )
        self.fields["thresholds"] = forms.CharField(
            required=False, help_text='By question id, such as {"queue": 0.9}.', widget=forms.TextInput(code)
        )
        self.initial["questions"] = json.dumps(json.loads(definitions.as_json(questions)), indent=2, ensure_ascii=False)
        self.initial["thresholds"] = json.dumps(thresholds, ensure_ascii=False)

    def _read_questions(self) -> tuple[Questions, dict[str, float]]:
        field = "questions"
        try:
            questions = definitions.read_questions(parse_json(self.cleaned_data[field]))
            definitions.check_definition(questions, {})
            field = "thresholds"
            thresholds = parse_json(self.cleaned_data[field] or "{}")
            definitions.check_definition(questions, thresholds)
        except InvalidRequest as error:
            self.add_error(field, str(error) if error.path else f"This {error.reason}.")
            return {}, {}
        return questions, thresholds


def form_for(questions: Questions, *, json_wanted: bool = False) -> type[DefinitionForm]:
    """Returns the form with rows, unless JSON is wanted or rows would change the questions."""
    return JsonForm if json_wanted or not fit_in_rows(questions) else RowsForm


def fit_in_rows(questions: Questions) -> bool:
    """Says whether the questions come back unchanged from rows. A topic or a nested meaning would not."""
    rows = [QuestionRow.of(name, question) for name, question in questions.items()]
    if any(set(row.instructions) & set("\r\n\0") or set(row.options) & set("\r\0") for row in rows):
        return False
    try:
        again = definitions.read_questions({row.name: row.document(row.name) for row in rows})
    except InvalidRequest:
        return False
    return definitions.as_json(again) == definitions.as_json(questions) and not any(row.blank for row in rows)


def _row_fields(number: int | str) -> dict[str, forms.Field]:
    fields = {
        "instructions": forms.CharField(label="Question", required=False),
        "kind": forms.ChoiceField(label="Type", choices=QUESTION_TYPES, required=False),
        "name": forms.CharField(label="Id", required=False, widget=forms.TextInput({"placeholder": f"q{number}"})),
        "options": forms.CharField(label="Options", required=False, widget=forms.Textarea({"rows": 4})),
        "threshold": forms.FloatField(
            label="Threshold",
            required=False,
            min_value=0,
            max_value=1,
            widget=forms.NumberInput({"placeholder": "None", "step": "any"}),
        ),
    }
    return {f"{part}-{number}": field for part, field in fields.items()}
