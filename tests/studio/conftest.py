import os
import re
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from echolet.studio.guard import Guard
from echolet.studio.jobs import Job
from echolet.studio.server import create_app

TOKEN = "a token"
PATIENCE = 180_000  # milliseconds, in which a first search also compiles its kernels


def end_searches(folder):
    for record in folder.rglob("studio.json"):
        if process := (job := Job.of(record.parent)) and job.process():
            process.kill()


class Server:
    """The real command, on a free port."""

    def __init__(self, folder):
        self.folder, self.port = folder, 0
        self.start()

    def start(self):
        words = [sys.executable, "-m", "echolet", "studio", self.folder, "--no-browser", f"--port={self.port}"]
        environment = os.environ | {"ECHOLET_STUDIO_TOKEN": TOKEN}
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment)
        self.address = self.process.stdout.readline().strip()
        self.port = urlsplit(self.address).port

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def at(self, path, **query):
        return f"http://127.0.0.1:{self.port}{path}?{urlencode(query, doseq=True)}"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("studio"))
    yield server
    server.kill()
    end_searches(server.folder)


@pytest.fixture
def page(browser, server):
    """A tab that has the token. No tab may meet an error of a script or of the policy, or ask another address."""
    problems, requests = [], []
    expect.set_options(timeout=PATIENCE)
    with browser.new_context(viewport={"width": 1280, "height": 1000}) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.goto(server.address)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert problems == []
    assert [url for url in requests if not url.startswith((f"http://127.0.0.1:{server.port}/", "data:"))] == []


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The studio's, and the working folder. Its parent is outside."""
    (tmp_path / "studio").mkdir()
    monkeypatch.chdir(tmp_path / "studio")
    yield tmp_path / "studio"
    end_searches(tmp_path)


@pytest.fixture
def stranger(folder):
    app = create_app(folder, Guard(TOKEN))
    app.testing = True
    return app.test_client()


@pytest.fixture
def client(stranger):
    stranger.get("/new", query_string={"token": TOKEN})
    return stranger


@pytest.fixture
def steer(client):
    """Fills the form of a run's page of steering."""

    def send(run, stage=None, **fields):
        query = {"run": run, "stage": stage}
        stamp = re.search(r'name="stamp" value="(\w+)"', client.get("/steer", query_string=query).text)[1]
        return client.post("/steer", query_string=query, data={"stamp": stamp, **fields})

    return send
