import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from meshsite.call_size import passes_per_call
from meshsite.home import home, secret_key, signing_keys
from meshsite.postgres.database import database_settings
from meshsite.proxies import proxy_networks
from meshsite.public_url import public_url
from meshsite.sign_on.config import read_lapse_days, read_passwords, read_sign_on

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside this package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DEBUG = False
SECRET_KEY = secret_key()
SECRET_KEY_FALLBACKS = os.environ.get("MESHSITE_OLD_SECRET_KEYS", "").split()
SIGNING_KEYS = signing_keys()
SIGNING_KEY_FILE = home() / "signing_key"
LAST_SEALS_FOLDER = home() / "last_seals"

BUILTIN_MODEL = os.environ.get("MESHSITE_MODEL") or "google/flan-t5-large"
PASSES_PER_CALL = passes_per_call(os.environ.get("MESHSITE_PASSES_PER_CALL") or "12")
SERVER_FOLDERS = [Path(folder) for folder in os.environ.get("MESHSITE_FOLDERS", "").split(os.pathsep) if folder]
# The thinkers that come with Meshsite, written as entry points are.
SHIPPED_THINKERS = {"handbook": "meshsite.handbook.agent:thinker"}

# The address that people type, when it is not this machine's loopback.
PUBLIC_URL = public_url(os.environ.get("MESHSITE_URL", ""))
# The reverse proxies whose X-Forwarded-For is believed.
PROXIES = proxy_networks(os.environ.get("MESHSITE_PROXIES", ""))
_bind_host = os.environ.get("MESHSITE_BIND_HOST", "")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
elif _bind_host in ("0.0.0.0", "::"):
    ALLOWED_HOSTS = ["*"]
elif _bind_host:
    ALLOWED_HOSTS.append(f"[{_bind_host}]" if ":" in _bind_host else _bind_host)
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "meshsite",
    "agents",
    "agents.finders",
    "agents.thinkers",
    "agents.conversations",
    "agents.named",
    "agents.review",
    "agents.review.lessons",
    "agents.sealing",
    "agents.erasure",
    "agents.monitoring",
    "decisions",
    "procrastinate.contrib.django",
    "axes",
    "django_htmx",
    "ninja",
    "agents.ledger.admin.apps.LedgerAdmin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "meshsite.middleware.page_headers",
    "meshsite.health.answer_probes",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "meshsite.middleware.SignInEverywhere",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
    "agents.web.once.OnceOnly",
]

ROOT_URLCONF = "meshsite.urls"
ASGI_APPLICATION = "meshsite.asgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "meshsite.navigation.navigation",
            ],
            "builtins": ["agents.web.figures"],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False

_database = database_settings()
# Left to go on trying, the pool's pauses grow with an outage and last for minutes after it.
_database.setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 20, "timeout": 10, "reconnect_timeout": 2}
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

SIGN_ON = read_sign_on()
PASSWORDS = read_passwords(SIGN_ON)
# The tokens of someone who came through sign-on work for this long after each sign-in.
LAPSE_DAYS = read_lapse_days()
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "meshsite.accounts.PasswordRule",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
CSRF_FAILURE_VIEW = "meshsite.accounts.page_out_of_date"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign-in"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "meshsite.proxies.client_address"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False

# A 500 MB folder, with room for the framing of its parts.
MAX_REQUEST_BYTES = 520 * 1024 * 1024

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {process} {name}: {message}", "style": "{"}},
    "handlers": {
        "terminal": {"class": "logging.StreamHandler", "level": "ERROR", "formatter": "plain"},
        "file": {"()": "meshsite.logs.LogFile", "path": home() / "logs" / "meshsite.log", "formatter": "plain"},
    },
    "root": {"handlers": ["terminal", "file"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # Their warnings quote URLs, and a URL can be a one-time link.
        "django.request": {"level": "ERROR"},
        "django.security.csrf": {"level": "ERROR"},
        "meshsite": {"level": "INFO"},
        "agents": {"level": "INFO"},
        "decisions": {"level": "INFO"},
    },
}
