from django.db import models

from agents.finders.artifacts import STATEMENT
from agents.runs import models as runs
from agents.thinker.goal import Goal

# The demo runs this finder, as do the API and the commands unless told otherwise. So it keeps its slug and stays.
DEFAULT_FINDER = "price-changes"

# The first migration looks for these here.
validate_question, validate_conditions = runs.validate_question, runs.validate_conditions


def finder_key(finder_id: int | None) -> str:
    """Returns the key of a finder's subject, which is blank for a run that was started without a saved finder."""
    return f"finder-{finder_id}" if finder_id else ""


class Finder(runs.Search):
    """A saved search for statements. Anyone with a role may read it, and any operator may change it."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name or self.slug

    @property
    def is_default(self) -> bool:
        return self.pk is not None and self.slug == DEFAULT_FINDER

    @property
    def key(self) -> str:
        """What Review, the applied lessons and the event log know it by. Its name and slug can name a person."""
        return finder_key(self.pk)

    @property
    def goal(self) -> Goal:
        return self.goal_for(STATEMENT)
