from contextlib import closing

import pytest

from tests.release.records import RELEASES, read
from tests.release.scripted import proxied_by, scripted_provider
from tests.support.installation import Installation


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: f"format-{folder.name}")
def release(request):
    """The folder that holds one release's record."""
    return request.param


@pytest.fixture(scope="module")
def sample(release):
    return read(release, "sample")


@pytest.fixture(scope="module")
def models():
    with closing(scripted_provider()) as provider:
        yield provider


@pytest.fixture(scope="module")
def restored(release, sample, models):
    """A new installation of today's code, filled from the release's backup. No worker has run in it yet."""
    env = {"MESHSITE_SECRET_KEY": sample["secret_key"], **proxied_by(models)}
    with Installation(env=env) as installation, installation.cluster.lease():
        installation.command("restore", release / "backup.dump")
        yield installation
        installation.stop()
