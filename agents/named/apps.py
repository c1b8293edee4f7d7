from django.apps import AppConfig
from django.db.models.signals import pre_delete


class NamedConfig(AppConfig):
    name = "agents.named"

    def ready(self) -> None:
        from agents.named.examples.store import erase_with_calls, remove_measured_bodies
        from decisions.maintenance import text_deleted

        text_deleted.connect(erase_with_calls)
        pre_delete.connect(remove_measured_bodies, sender=self.get_model("Measurement"))
