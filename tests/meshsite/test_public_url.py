import pytest

from meshsite.home import InstallationError
from meshsite.public_url import public_url


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("", ""),
        ("https://mesh.example.org/", "https://mesh.example.org"),
        (" HTTPS://Mesh.Example.org:8443\n", "https://mesh.example.org:8443"),
        ("http://[2001:db8::1]:8000", "http://[2001:db8::1]:8000"),
    ],
)
def test_a_scheme_host_and_port_are_accepted(given, read):
    assert public_url(given) == read


@pytest.mark.parametrize(
    "given",
    [
        "https://example.org/mesh/",
        "https://example.org?mesh",
        "https://example.org#mesh",
        "https://ada:hunter2@example.org",
        "https://example.org:99999",
        "https://one.example.org https://two.example.org",
        "ftp://example.org",
        "mesh.example.org",
        "https://",
        "/",
    ],
)
def test_anything_else_is_refused_without_being_quoted(given):
    with pytest.raises(InstallationError, match="MESHSITE_URL must look like") as refusal:
        public_url(given)
    assert "hunter2" not in str(refusal.value)
