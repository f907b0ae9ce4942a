"""Give a new site something to look at."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from regions.models import City
from training.runner.launch import launch


def start_demo_once() -> None:
    """Only on a site with no city, and only once: an admin who deletes the town does not get it back."""
    offered = settings.HOME / "demo_offered"
    if offered.exists():
        return
    if not City.objects.exists():
        from urbanportal.demo.load import load_town
        from urbanportal.demo.town import Town

        print("Drawing the demo town…", flush=True)
        with TemporaryDirectory() as folder:
            try:
                launch("build", load_town(Town().write(Path(folder))))
            except BaseException:
                City.objects.filter(is_synthetic=True).delete()
                raise
    offered.touch()
