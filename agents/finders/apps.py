from django.apps import AppConfig


class FindersConfig(AppConfig):
    name = "agents.finders"

    def ready(self) -> None:
        from agents.finders.kind import FinderRun
        from agents.runs.kinds import KINDS

        KINDS["finder"] = FinderRun
