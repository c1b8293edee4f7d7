import pytest

from meshsite.home import InstallationError
from meshsite.postgres.database import database_running, database_settings


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MESHSITE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("DATABASE_URL", raising=False)
    return tmp_path / "home"


def test_reading_the_settings_creates_nothing(folder):
    assert database_settings()["HOST"].startswith("/")
    assert not folder.exists()


def test_a_database_url_replaces_the_private_cluster(folder, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://ada:p%40ss@db.invalid:6432/mesh?sslmode=require")
    with database_running():
        found = database_settings()
    named = [found[name] for name in ("USER", "PASSWORD", "HOST", "PORT", "NAME")]
    assert named == ["ada", "p@ss", "db.invalid", "6432", "mesh"]
    assert found["OPTIONS"]["sslmode"] == "require"
    assert not folder.exists()


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ada:hunter2@db.invalid/mesh",
        "postgresql://ada:hunter2@db.invalid",
        "postgresql://ada:x@hunter2@db.invalid/mesh",
        "postgresql://ada:hunter2/x@db.invalid/mesh",
        "postgresql://ada:hunter2%@db.invalid/mesh",
    ],
)
def test_a_malformed_url_is_refused_without_its_password(url, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url)
    with pytest.raises(InstallationError, match="DATABASE_URL must look like") as refusal:
        database_settings()
    assert "hunter2" not in str(refusal.value)
