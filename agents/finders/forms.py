from __future__ import annotations

from itertools import chain, count
from pathlib import PurePath
from typing import Annotated, Any

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.text import slugify
from pydantic import Field, TypeAdapter

from agents.access import Need, agents_for
from agents.finders import folders
from agents.finders.folders import ChosenFolder, FolderError
from agents.finders.models import Finder, Run, RunStatement
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.models.saved import MAX_FOLDER_NAME
from agents.finders.table.fields import ColumnsField
from agents.finders.table.rows import DATE, DOCUMENT, RANK, statements_in_table
from agents.models import Event
from agents.runs.forms import wait_field
from agents.runs.models import DEFAULT_FINISH_THRESHOLD
from agents.web.forms import EditForm

MANIFEST = TypeAdapter(list[tuple[str, Annotated[int, Field(ge=0, le=2**60)]]])
MAX_SLUG = 50
KEEPS_ITS_SLUG = "This finder's slug cannot be changed, since the demo, the API and the commands use it by default."


def agent_field(user: User) -> forms.ModelChoiceField[Any]:
    agents = agents_for(user, Need.OPERATE).filter(archived=False)
    return forms.ModelChoiceField(
        agents, to_field_name="slug", empty_label=None, help_text="Whose route answers, and whose ledger records it."
    )


class FinderField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """A choice of finder, which adds the slug to a name that several have."""

    default_error_messages = {
        "invalid_choice": "It was deleted or given another slug. Reload the page to choose again."
    }

    def label_from_instance(self, finder: Finder) -> str:
        shared = finder.name and Finder.objects.filter(name=finder.name).count() > 1
        return f"{finder} ({finder.slug})" if shared else str(finder)


class NameField(forms.CharField):
    """The name of a saved folder, on one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_FOLDER_NAME, **options)

    def to_python(self, value: Any) -> str:
        return " ".join((super().to_python(value) or "").split())


class FilesForm(forms.Form):
    """A choice of files. Once valid, `cleaned_data["folder"]` holds them."""

    source = forms.ChoiceField(choices=[(name, name) for name in ("upload", "server", "demo")])
    # An upload is a zip, or a folder that the page has put end to end with a manifest of names and sizes.
    upload = forms.FileField(required=False, allow_empty_file=True)
    manifest = forms.CharField(required=False)
    server_folder = forms.CharField(required=False)

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            try:
                self.cleaned_data["folder"] = self._folder()
            except FolderError as error:
                raise forms.ValidationError(str(error)) from None
        return self.cleaned_data

    def _folder(self) -> ChosenFolder:
        if self.cleaned_data["source"] == "demo":
            return folders.demo_folder()
        if self.cleaned_data["source"] == "server":
            return folders.server_folder(self.cleaned_data["server_folder"])
        return self._uploaded(self.cleaned_data["upload"])

    def _uploaded(self, upload: UploadedFile[bytes] | None) -> ChosenFolder:
        if upload is None:
            raise FolderError("Choose a folder or a zip first.")
        if self.cleaned_data["manifest"]:
            return folders.uploaded_folder(upload.name or "", self._manifest(), upload)
        return folders.zip_folder(PurePath(upload.name or "").stem, upload)

    def _manifest(self) -> list[tuple[str, int]]:
        try:
            return MANIFEST.validate_json(self.cleaned_data["manifest"])
        except ValueError:
            raise FolderError("The list of files could not be read. Choose the folder again.") from None


class StartForm(FilesForm):
    """The options for a new run."""

    save_as = NameField(
        label="Save the folder as",
        required=False,
        help_text="Optional. A saved folder can take more files and be run again, and its marks carry over.",
    )
    finder = FinderField(Finder.objects.all(), to_field_name="slug", empty_label=None, initial=DEFAULT_FINDER)
    pdf = forms.BooleanField(label="Read PDFs that hold text", required=False, initial=True)
    screen = forms.BooleanField(
        label="Skip unlikely statements",
        required=False,
        initial=True,
        help_text="The built-in model skips statements far from the topic or, in a large folder, stops when its finds "
        "dry up. Turn it off to ask about all, more slowly.",
    )
    wait_for_rate_limit = wait_field()
    finish_threshold = forms.TypedChoiceField(
        label="When to stop",
        required=False,
        coerce=float,
        empty_value=None,
        choices=[
            (DEFAULT_FINISH_THRESHOLD, f"Stop only when sure ({DEFAULT_FINISH_THRESHOLD:.2f})"),
            (0.0, "Let the model stop"),
        ],
        widget=forms.RadioSelect,
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["agent"] = agent_field(user)

    def clean(self) -> dict[str, Any]:
        name, agent = self.cleaned_data.get("save_as"), self.cleaned_data.get("agent")
        if name and agent and agent.folders.filter(name__iexact=name).exists():
            raise forms.ValidationError(f"{agent} already has a folder named “{name}”. Add to it under Folders.")
        return super().clean()


class EstimateForm(StartForm):
    """The same form before anything is uploaded: a manifest alone stands for the folder."""

    def _uploaded(self, upload: UploadedFile[bytes] | None) -> ChosenFolder:
        return folders.listed_folder(self._manifest()) if self.cleaned_data["manifest"] else ChosenFolder("", [])


class LinesField(forms.CharField):
    """A list of texts, typed one to a line."""

    widget = forms.Textarea

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        lines = value if isinstance(value, list) else (value or "").splitlines()
        clean_line = super().clean
        return [" ".join(words) for line in lines if (words := clean_line(line).split())]


class FinderForm(EditForm, forms.ModelForm):  # type: ignore[type-arg]
    conditions = LinesField(
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="Optional yes/no questions, one to a line. A statement's probability is their product. Write "
        "`statement` for the statement alone, `context` to let its heading or the next sentence supply what it lacks, "
        "or `outcome` to let the next sentence confirm or veto it. With none, the objective is the one condition.",
    )

    columns = ColumnsField(
        required=False,
        help_text="Optional: they make the result a table. Code lists the amounts, dates or names in and around each "
        "statement that is found, and the model picks the one that answers the question, or none. A difference is an "
        "amount by which something changes. To remove a column, empty its name and its question.",
    )

    slug = forms.SlugField(
        required=False,
        max_length=MAX_SLUG,
        help_text="Its name in the API and in commands. Blank takes it from the name.",
    )

    class Meta:
        model = Finder
        fields = [
            "name",
            "objective",
            "conditions",
            "columns",
            "topic",
            "threshold",
            "finish_threshold",
            "turn_budget",
            "slug",
        ]
        widgets = {
            "objective": forms.Textarea({"rows": 2, "placeholder": "Find every statement that …"}),
            "topic": forms.Textarea({"rows": 2}),
            "threshold": forms.NumberInput({"step": "any", "min": 0, "max": 1}),
            "finish_threshold": forms.NumberInput({"step": "any", "min": 0, "max": 1}),
        }
        help_texts = {
            "topic": "Optional: a few short examples of what is wanted. The built-in model skips statements unlike "
            "all of them, and so runs several times faster.",
            "threshold": "What a statement must reach to be in the answer.",
            "finish_threshold": "What “finish” must reach while other moves remain. 0 lets the model stop.",
            "turn_budget": "A large folder takes several files a turn to fit.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.is_default:
            self.fields["slug"].widget.attrs["readonly"] = True
            self.fields["slug"].help_text = f"Its name in the API and in commands. {KEEPS_ITS_SLUG}"

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"] or self.instance.slug or _slug_for(self.cleaned_data.get("name", ""))
        if self.instance.is_default and slug != DEFAULT_FINDER:
            raise forms.ValidationError(KEEPS_ITS_SLUG)
        return slug

    @transaction.atomic
    def save_and_log(self, by: User) -> Finder:
        created = self.instance.pk is None
        finder: Finder = self.save()
        changed = [name for name in self.fields if self.initial.get(name) != getattr(finder, name)]
        if created or changed:
            detail = finder.key if created else f"{finder.key}: {', '.join(changed)}"
            Event.log(by, "created a finder" if created else "changed a finder", detail)
        return finder


def _slug_for(name: str) -> str:
    """Makes a free slug from a name. A slug is ASCII, so names in other scripts get "finder", "finder-2" and so on."""
    if not name:
        raise forms.ValidationError("Give the finder a name or a slug.")
    stem, names = slugify(name) or "finder", dict(Finder.objects.values_list("slug", "name"))
    endings = chain([""], (f"-{number}" for number in count(2)))
    slugs = (stem[: MAX_SLUG - len(ending)] + ending for ending in endings)
    slug = next(slug for slug in slugs if names.get(slug, name) == name)
    if slug in names:
        raise forms.ValidationError(f"A finder named “{name}” already exists. Give this one another name, or a slug.")
    return slug


class TrialForm(forms.ModelForm):  # type: ignore[type-arg]
    """A finder as typed, saved or not, with a few sentences to try it on."""

    conditions = LinesField(required=False)
    columns = ColumnsField(required=False)
    sentences = forms.CharField(
        max_length=10_000,
        widget=forms.Textarea({"rows": 5}),
        help_text="Paste a few that belong and a few that do not.",
    )

    class Meta:
        model = Finder
        fields = ["objective", "conditions", "columns", "topic", "threshold"]

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["agent"] = agent_field(user)


class ResultForm(forms.Form):
    """Which of a run's statements to show, and in what order. The result page and its exports share it."""

    threshold = forms.FloatField(required=False, min_value=0, max_value=1)
    order = forms.ChoiceField(required=False, choices=[(name, name) for name in (RANK, DOCUMENT, DATE)])

    def __init__(self, run: Run, query: QueryDict) -> None:
        super().__init__(query)
        self.run = run
        self.full_clean()

    @property
    def chosen_threshold(self) -> float:
        """The run's own, unless a valid one was given."""
        chosen: float | None = self.cleaned_data.get("threshold")
        return self.run.threshold if chosen is None else chosen

    @property
    def chosen_order(self) -> str:
        return self.cleaned_data.get("order") or RANK

    def statements(self) -> QuerySet[RunStatement]:
        """The statements in the table, which are the model's as people's marks have changed them."""
        return statements_in_table(self.run, self.chosen_threshold, by_document=self.chosen_order != RANK)
