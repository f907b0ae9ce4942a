"""The real settings, in a scratch home, with tiny models and no outside service."""

import atexit
import os
import shutil
import tempfile

SCRATCH = tempfile.mkdtemp(prefix="urbanportal-tests-")
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
for name in [name for name in os.environ if name.startswith("URBANPORTAL_")]:
    del os.environ[name]
# Empty addresses: a test that needs a service starts a stand-in and points the setting to it.
SERVICES = ("TILE", "SENTINEL", "PANORAMAX", "MAPILLARY", "GHSL", "OVERPASS")
os.environ.update(
    {f"URBANPORTAL_{service}_URL": "" for service in SERVICES},
    URBANPORTAL_HOME=f"{SCRATCH}/home",
    URBANPORTAL_ENCODER=f"{SCRATCH}/encoder",
    URBANPORTAL_VLM=f"{SCRATCH}/vlm",
    # Playwright keeps an event loop running in the tests' thread.
    DJANGO_ALLOW_ASYNC_UNSAFE="1",
)

from urbanportal.settings import *  # noqa: E402, F403
from urbanportal.settings import EMBEDDED_DATABASE  # noqa: E402

EMBEDDED_DATABASE["TEST"] = {"NAME": f"{SCRATCH}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
