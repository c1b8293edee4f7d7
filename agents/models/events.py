"""The record of what people changed or read."""

from django.contrib.auth.models import AnonymousUser, User
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce

from agents.models.agent import Agent

# Stands for someone who is not signed in. No account can have this name.
VISITOR = "(visitor)"
SIGNED_IN, SIGNED_OUT, FAILED_TO_SIGN_IN = "signed in", "signed out", "failed to sign in"
# In the indexes, this number stands for the agent of an event that has none.
NO_AGENT = 0
AGENT_OR_NONE = Coalesce("agent", NO_AGENT)


class Event(models.Model):
    """
    Who did what, and when. It is kept for good, so it holds only our own words, ids and the names of accounts and
    settings: never a secret, a body, or a name that someone gave to a file, a folder or a person.
    """

    created_at = models.DateTimeField(auto_now_add=True)
    username = models.CharField(help_text="Blank for a command run on the server.")
    agent = models.ForeignKey(Agent, null=True, blank=True, on_delete=models.PROTECT, related_name="events")
    action = models.CharField()
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        # These serve every mix of the log's filters; see `agents.configuration.event_listing`. Given an index on the
        # time or the action alone, PostgreSQL prefers it, and then reads the whole log to find a rare event.
        # For the same reason, the first has a condition that every row meets but a search for one person omits.
        indexes = [
            models.Index(
                AGENT_OR_NONE, F("action"), F("created_at"), F("id"), name="event_by_kind", condition=Q(id__gt=0)
            ),
            models.Index(F("username"), AGENT_OR_NONE, F("action"), F("created_at"), F("id"), name="event_by_person"),
        ]

    def __str__(self) -> str:
        return f"{self.username}: {self.action}"

    @classmethod
    def log(
        cls, user: User | AnonymousUser | None, action: str, detail: str = "", *, agent: Agent | None = None
    ) -> None:
        """Records an event. A `user` of None stands for a command run on the server."""
        username = "" if user is None else user.get_username() or VISITOR
        cls.objects.create(username=username, action=action, detail=detail, agent=agent)
