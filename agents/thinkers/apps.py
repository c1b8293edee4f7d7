from django.apps import AppConfig


class ThinkersConfig(AppConfig):
    name = "agents.thinkers"

    def ready(self) -> None:
        from agents.runs.kinds import KINDS
        from agents.thinkers.kind import ThinkerRun

        KINDS["thinker"] = ThinkerRun
