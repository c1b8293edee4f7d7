from django.apps import AppConfig


class ErasureConfig(AppConfig):
    name = "agents.erasure"

    def ready(self) -> None:
        from agents.erasure.erasing import note_calls
        from decisions.maintenance import text_deleted

        text_deleted.connect(note_calls)
