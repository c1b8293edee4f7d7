"""The real settings, on a throw-away home and with every hosted provider pointed at a closed port."""

import os
import tempfile

os.environ["MESHSITE_HOME"] = os.path.join(tempfile.gettempdir(), f"meshsite-tests-{os.getpid()}")  # noqa: PTH118
os.environ["MESHSITE_SECRET_KEY"] = "tests-only-" + "0123456789" * 5
os.environ["MESHSITE_SIGNING_KEY"] = "tests-only-" + "9876543210" * 5
for name in ("DATABASE_URL", "MESHSITE_MODEL", "MESHSITE_FOLDERS", "MESHSITE_URL"):
    os.environ.pop(name, None)
for name in [name for name in os.environ if name.startswith(("MESHSITE_OIDC_", "MESHSITE_PASSWORDS"))]:
    del os.environ[name]

from decisions.sources import HOSTED_SOURCES  # noqa: E402
from meshsite.settings import *  # noqa: E402, F403

globals().update({f"{source.name}_URL": f"http://127.0.0.1:9/{source}" for source in HOSTED_SOURCES})
SHIPPED_THINKERS = SHIPPED_THINKERS | {"inbox": "tests.support.inbox:thinker"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Each new test client would index every static file. Browsers get theirs from a web process with the real settings.
SERVESTATIC_USE_FINDERS = SERVESTATIC_USE_STATIC_ROOT = False
