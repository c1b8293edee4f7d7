"""The record of what people changed or read."""

from django.contrib.auth.models import User
from django.db import models

from agents.models.agent import Agent


class Event(models.Model):
    """Who changed a setting or read a body, and when. It never holds a secret or a body."""

    created_at = models.DateTimeField(auto_now_add=True)
    username = models.CharField(help_text="Blank for a command run on the server.")
    agent = models.ForeignKey(Agent, null=True, blank=True, on_delete=models.PROTECT, related_name="events")
    action = models.CharField(db_index=True)
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.username}: {self.action}"

    @classmethod
    def log(cls, user: User | None, action: str, detail: str = "", *, agent: Agent | None = None) -> None:
        cls.objects.create(username=user.get_username() if user else "", action=action, detail=detail, agent=agent)
