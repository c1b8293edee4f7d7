from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "agents.review"
    label = "audit"  # Its tables and migrations are stored under this name.

    def ready(self) -> None:
        from agents.review.copies import remove_orphaned_copies
        from agents.review.labels import label_from_a_run
        from agents.subjects import label_given
        from decisions.maintenance import bodies_removed

        bodies_removed.connect(remove_orphaned_copies)
        label_given.connect(label_from_a_run)
