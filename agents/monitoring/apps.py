from django.apps import AppConfig


class MonitoringConfig(AppConfig):
    name = "agents.monitoring"

    def ready(self) -> None:
        from agents.monitoring import outbox
        from agents.review.labels import label_added
        from agents.runs.models import run_ended

        run_ended.connect(outbox.report_run)
        label_added.connect(outbox.report_answer)
