"""The ASGI application: Django for HTTP, Channels for WebSockets."""

import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "urbanportal.settings")
django_application = get_asgi_application()

from channels.routing import ProtocolTypeRouter  # noqa: E402

from urbanportal.sockets import sockets  # noqa: E402
from urbanportal.upload_limit import limit_uploads  # noqa: E402

application = ProtocolTypeRouter({"http": limit_uploads(django_application), "websocket": sockets})
