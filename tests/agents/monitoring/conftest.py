import pytest

from tests.support.provider import Provider, Response


@pytest.fixture
def receiver(db):
    """A server on loopback that answers 200 to anything, unless told otherwise."""
    server = Provider()
    server.answer = lambda request: Response({})
    server.routes = {"/hook?key=hunter2": server.answer}
    server.address = f"{server.url}/hook?key=hunter2"
    yield server
    server.close()
