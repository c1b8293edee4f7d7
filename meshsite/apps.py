from django.apps import AppConfig


class MeshsiteConfig(AppConfig):
    name = "meshsite"

    def ready(self) -> None:
        from meshsite import sign_ins  # noqa: F401
