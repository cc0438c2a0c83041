import itertools
import os
import shutil

import pytest
from support import Proxy, skip_unless_in_ci

from rushlane import AsyncClient, Client
from rushlane.testing import Server

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def binary():
    if not shutil.which(os.environ.get("RUSHLANE_BINARY") or "rushlane"):
        skip_unless_in_ci("set RUSHLANE_BINARY to the server")


@pytest.fixture(scope="session")
def server(binary):
    with Server("--max-wait", "10s") as server:
        yield server


@pytest.fixture(scope="session")
def direct(server):
    """A client that does not go through the proxy."""
    with Client(server.url) as client:
        yield client


@pytest.fixture
def name(direct):
    """The name of a new sale, which has 5,000 bottles."""
    name = f"sale-{next(NUMBERS)}"
    direct.sale(name).create(items=[{"sku": "moutai", "total": 5_000}])
    return name


@pytest.fixture
def proxy(server):
    proxy = Proxy(server.url)
    yield proxy
    proxy.close()


@pytest.fixture
def client(proxy):
    with Client(proxy.url) as client:
        yield client
        proxy.gate.set()


@pytest.fixture
async def async_client(proxy):
    async with AsyncClient(proxy.url) as client:
        yield client
        proxy.gate.set()
