"""Django settings, read from environment variables. docs/operations.md lists them."""

import hashlib
import logging
import os
import secrets
from importlib.metadata import distribution, version
from pathlib import Path
from urllib.parse import urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP
from filelock import FileLock

env = environ.Env()


def _get_url_setting(name: str, *schemes: str) -> str:
    """Return the environment variable `name`, which must be empty or a URL with one of `schemes`."""
    if (url := env(name, default="")) and urlsplit(url).scheme not in schemes:
        prefixes = " or ".join(f"{scheme}://" for scheme in schemes)
        raise ImproperlyConfigured(f"{name} must start with {prefixes}")
    return url


PACKAGE_DIRECTORY = Path(__file__).parent
# The wheel has templates and static files inside the package; a checkout has them beside it.
ASSET_DIRECTORY = (
    PACKAGE_DIRECTORY if (PACKAGE_DIRECTORY / "templates").is_dir() else PACKAGE_DIRECTORY.parent
)

UPWELL_HOME = Path(env("UPWELL_HOME", default="") or platformdirs.user_data_path("upwell")).expanduser()
UPWELL_HOME = UPWELL_HOME.resolve()
UPWELL_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
UPWELL_ENCODER = env("UPWELL_ENCODER", default="Xenova/all-MiniLM-L6-v2")
UPWELL_LEASE_SECONDS = env.float("UPWELL_LEASE_SECONDS", default=20)
if not UPWELL_LEASE_SECONDS >= 1:
    raise ImproperlyConfigured("UPWELL_LEASE_SECONDS must be 1 or more.")
UPWELL_LOG = env("UPWELL_LOG", default="").upper() or "WARNING"
if UPWELL_LOG not in logging.getLevelNamesMapping():
    raise ImproperlyConfigured("UPWELL_LOG must be debug, info, warning or error.")
REDIS_URL = _get_url_setting("REDIS_URL", "redis", "rediss")


def _load_or_create_secret() -> str:
    path = UPWELL_HOME / "secret"
    if not path.exists():
        # A read-only SQLite database allows only `backup` and `export`, which sign nothing.
        if not os.access(UPWELL_HOME, os.W_OK) and not env("DATABASE_URL", default=""):
            return secrets.token_urlsafe(50)
        with FileLock(path.with_suffix(".lock")):
            # Another process may have created the file while this one waited for the lock.
            if not path.exists():
                temporary_path = path.with_suffix(".draft")
                temporary_path.touch(mode=0o600)
                temporary_path.write_text(secrets.token_urlsafe(50))
                temporary_path.replace(path)
    return path.read_text()


SECRET_KEY = env("UPWELL_SECRET_KEY", default="") or _load_or_create_secret()
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]

# The public URL, for a server behind a proxy or in a container.
UPWELL_URL = env("UPWELL_URL", default="").rstrip("/")
if UPWELL_URL:
    _url = urlsplit(UPWELL_URL)
    if _url.scheme not in ("http", "https") or not _url.hostname or _url.path:
        raise ImproperlyConfigured("UPWELL_URL must look like https://upwell.example.org, with no path.")
    ALLOWED_HOSTS.append(_url.hostname)
    CSRF_TRUSTED_ORIGINS = [UPWELL_URL]
BEHIND_TLS = UPWELL_URL.startswith("https:")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = BEHIND_TLS
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = BEHIND_TLS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if BEHIND_TLS else 0
SECURE_CSP = {
    "default-src": [CSP.SELF],
    # Plotly writes inline styles, and a class's colour is an inline style.
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

if _get_url_setting("DATABASE_URL", "postgres", "postgresql", "sqlite"):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": UPWELL_HOME / "upwell.sqlite3"}}
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["OPTIONS"] = {
        # Without IMMEDIATE, a transaction that reads and then writes fails at once instead of waiting.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "; ".join(
            f"PRAGMA {setting}"
            for setting in (
                "journal_mode=WAL",
                # 64 MB. At the default of 4 MB, every batch of an import would end in a checkpoint.
                "wal_autocheckpoint=16384",
                "cache_size=-65536",
                "secure_delete=ON",
                "temp_store=MEMORY",
            )
        ),
    }
else:
    # A server-side cursor does not survive PgBouncer's transaction pooling.
    DATABASES["default"]["DISABLE_SERVER_SIDE_CURSORS"] = True
# The file that is being backed up to or restored from. `services.operations.backups` sets its name.
DATABASES["backup"] = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "annotator",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "annotator.views.middleware.CompressionMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
    "annotator.views.middleware.DatabaseOutageMiddleware",
]
ROOT_URLCONF = "annotator.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIRECTORY / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "annotator.templatetags.navigation",
                "annotator.templatetags.upwell",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
        },
    }
]


def _compute_static_fingerprint() -> str:
    digest = hashlib.sha256(f"{version('plotly')} {version('django-htmx')}".encode())
    for path in sorted((ASSET_DIRECTORY / "static").rglob("*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


# The URL includes a content hash, so browsers can cache the files indefinitely.
STATIC_URL = f"/static/{_compute_static_fingerprint()}/"
STATICFILES_DIRS = [
    ASSET_DIRECTORY / "static",
    ("plotly", distribution("plotly").locate_file("plotly/package_data")),
    ("ninja", distribution("django-ninja").locate_file("ninja/static/ninja")),
]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 365 * 24 * 3600

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "annotator.sessions.Backend"]
SESSION_ENGINE = "annotator.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "projects"
LOGOUT_REDIRECT_URL = "login"
# A whole team may share one IP address, so the lockout applies per user name and address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

USE_I18N = False
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en-gb"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "annotator.logs.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "annotator": {"level": UPWELL_LOG},
        "django.request": {"level": "ERROR"},
        "kombu.connection": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
