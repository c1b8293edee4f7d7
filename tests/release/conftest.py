import pytest

from tests.release.records import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: f"format-{folder.name}")
def release(request):
    """The folder that holds one release's record."""
    return request.param
