from django.apps import AppConfig
from django.db.models.signals import post_delete


class LessonsConfig(AppConfig):
    name = "agents.review.lessons"

    def ready(self) -> None:
        from agents.finders.models import Finder
        from agents.named.measuring.fitted import LOOKUPS
        from agents.named.models import NamedDecision
        from agents.review.lessons.deleting import delete_with_decision, delete_with_finder
        from agents.review.lessons.state import fitted_on

        LOOKUPS.append(fitted_on)
        post_delete.connect(delete_with_decision, NamedDecision)
        post_delete.connect(delete_with_finder, Finder)
