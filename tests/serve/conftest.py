import http.client
import json
import os
import re
import subprocess
import sys

import pytest

import fraudsieve


@pytest.fixture(autouse=True)
def _no_secrets(monkeypatch):
    monkeypatch.delenv("FRAUDSIEVE_KEY", raising=False)
    monkeypatch.delenv("FRAUDSIEVE_TOKEN", raising=False)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def service(detector, past, state):
    with fraudsieve.Service(detector, state, history=past) as running:
        yield running


@pytest.fixture(scope="session")
def requests(later):
    """The later payments as clients send them."""
    return json.loads(later.drop("is_fraud").write_json())


class Server:
    """`fraudsieve serve` in a process of its own, on a free port of the loopback address."""

    def __init__(self, *arguments, env=None, **options):
        line = [sys.executable, "-m", "fraudsieve", "serve", *map(str, arguments), "--port", "0"]
        environment = os.environ | (env or {})
        self.process = subprocess.Popen(
            line, stderr=subprocess.PIPE, text=True, env=environment, **options
        )
        self.port = int(self.wait_for(r"http://127.0.0.1:(\d+)")[1])

    def wait_for(self, pattern):
        said = ""
        for line in self.process.stderr:
            if found := re.search(pattern, line):
                return found
            said += line
        raise AssertionError(said)

    def call(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        text = body if isinstance(body, str | None) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, text, headers)
        reply = connection.getresponse()
        content = reply.read().decode()
        connection.close()
        is_json = reply.getheader("content-type") == "application/json"
        return reply.status, json.loads(content) if is_json else content

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def start(detector, past, tmp_path):
    """Starts servers on one model and state, the first time with the history."""
    detector.save(tmp_path / "model")
    past.write_parquet(tmp_path / "past.parquet")
    servers = []

    def started(*arguments, **options):
        history = [] if servers else ["--history", tmp_path / "past.parquet"]
        servers.append(
            Server(
                tmp_path / "model", "--state", tmp_path / "state", *history, *arguments, **options
            )
        )
        return servers[-1]

    yield started
    for server in servers:
        if server.process.returncode is None:
            server.kill()


@pytest.fixture(scope="session")
def small():
    """A log of 3,000 payments over 60 days, of which the first 2,500 are the past."""
    return fraudsieve.simulate(3000, days=60, seed=2)


@pytest.fixture(scope="session")
def small_detector(small):
    return fraudsieve.Detector(label_delay="2d").fit(small[:2500])
