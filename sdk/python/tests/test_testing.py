"""The server that `rushlane.testing` starts."""

import tempfile

import pytest

from rushlane import AuthError, Client
from rushlane.testing import Server, StartError


def test_it_takes_a_config_ignores_other_variables_and_cleans_up(binary, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("RUSHLANE_LOG", "off")
    monkeypatch.setenv("RUSHLANE_KEYS", "malformed")
    config = 'keys = [{ name = "shop", secret = "0123456789abcdef", scopes = ["read"], books = ["sales/a"] }]'
    with Server(config=config) as server:
        with Client(server.url, key="0123456789abcdef") as client:
            assert client.key().books == ["sales/a"]
        with Client(server.url) as client, pytest.raises(AuthError):
            client.key()
        assert list(tmp_path.iterdir())
    assert server._process.returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_a_failed_start_shows_the_servers_message(binary):
    with pytest.raises(StartError, match="--no-such-flag"):
        Server("--no-such-flag")


def test_a_missing_binary_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("RUSHLANE_BINARY", str(tmp_path / "missing"))
    with pytest.raises(StartError, match="set RUSHLANE_BINARY"):
        Server()
