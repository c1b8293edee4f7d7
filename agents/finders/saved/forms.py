"""The forms of a saved folder's pages."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from agents.finders.forms import FilesForm, FinderField, NameField, StartForm, agent_field
from agents.finders.models import Finder, SavedFolder
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.saved.running import finder_for_question
from agents.web.forms import EditForm

MAX_SUB_FOLDER = 200


class NewFolderForm(FilesForm):
    name = NameField()

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["agent"] = agent_field(user)
        self.fields["agent"].help_text = "Its operators and auditors can read the folder, and its route answers."


class FolderForm(EditForm, forms.ModelForm):  # type: ignore[type-arg]
    name = NameField()
    pdf = StartForm.base_fields["pdf"]
    screen = StartForm.base_fields["screen"]

    class Meta:
        model = SavedFolder
        fields = ["name", "pdf", "screen"]


class AddFilesForm(FilesForm):
    into = forms.CharField(
        label="Into the sub-folder",
        required=False,
        max_length=MAX_SUB_FOLDER,
        widget=forms.TextInput({"list": "sub-folders"}),
        help_text="Optional. A file replaces the one that has its name there.",
    )
    take_out_others = forms.BooleanField(
        label="Take out the files there that are not among these",
        required=False,
        help_text="For a fresh copy of a whole folder. Earlier runs keep the text of what is taken out.",
    )


class NameForm(forms.Form):
    name = NameField()


class RunFinderForm(forms.Form):
    finder = FinderField(Finder.objects.all(), to_field_name="slug", empty_label=None, initial=DEFAULT_FINDER)


class AskForm(forms.Form):
    """Once valid, `cleaned_data["question"]` is an unsaved finder."""

    question = forms.CharField(widget=forms.TextInput({"placeholder": "Which equipment is broken or faulty?"}))

    def clean_question(self) -> Finder:
        return finder_for_question(self.cleaned_data["question"])
