"""What a web process serves: the gateway, Django's pages and API behind it, and the live sockets."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "meshsite.settings")
site = get_asgi_application()

# These import models, which need Django set up.
from agents.gateway.app import Gateway  # noqa: E402
from meshsite.api import api  # noqa: E402
from meshsite.sockets import sockets  # noqa: E402

application = ProtocolTypeRouter({"http": Gateway(site, on_exception=api.on_exception), "websocket": sockets})
