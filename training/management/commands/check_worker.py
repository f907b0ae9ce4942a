import socket
from typing import Any

from regions.commands import PortalCommand
from regions.errors import UserError
from training.models import Worker


class Command(PortalCommand):
    help = "Fail unless a worker on this machine is reporting: a health check for containers."

    def handle(self, **options: Any) -> str:
        if not Worker.objects.live().filter(name__startswith=f"{socket.gethostname()}:").exists():
            raise UserError("No worker on this machine is reporting.")
        return "ok"
