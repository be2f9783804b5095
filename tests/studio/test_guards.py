"""Who is let in, and what may be read, written and run."""

import io
import json
import os
import pickle

import numpy as np
import pytest
import typer

import echolet as el
from echolet.cli import app
from echolet.search import Uniform
from echolet.search.replacement import is_locked, locked
from echolet.studio.commands import _WITH_A_VALUE, SWITCHES, Tune
from echolet.studio.guard import Guard
from echolet.studio.jobs import Job
from echolet.studio.server import create_app
from echolet.studio.workspace import Workspace

TABLE = b"y\n" + b"1\n2\n3\n" * 20


def small_run(path):
    return el.minimize(lambda params, seed: params["x"], {"x": Uniform(1, 2)}, method="random", trials=3, path=path)


def upload(client, name, content=TABLE, **options):
    return client.post("/upload", data={"file": (io.BytesIO(content), name)}, **options)


def record(folder, words, pid=0):
    folder.mkdir()
    (folder / "studio.json").write_text(json.dumps({"words": words, "pid": pid, "tag": "", "form": ""}))


def test_every_address_needs_the_token(stranger):
    for rule in stranger.application.url_map.iter_rules():
        address, method = rule.rule.replace("<path:filename>", "studio.js"), min(rule.methods)
        for query in "", "?token=", "?token=a+tok\N{LATIN SMALL LETTER E WITH ACUTE}n":
            assert stranger.open(address + query, method=method).status_code == 403
    cookie = stranger.get("/?token=a+token").headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Strict" in cookie
    assert "default-src 'none'" in stranger.get("/").headers["Content-Security-Policy"]


def test_the_address_that_a_browser_is_started_with_works_once(folder):
    guard = Guard("secret")
    app, address = create_app(folder, guard), guard.single_use_address("")
    assert "secret" not in address
    assert [app.test_client().get(address).status_code for _ in range(2)] == [200, 403]


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""])
def test_other_hosts_are_refused(stranger, host):
    assert stranger.get("/?token=a+token", headers={"Host": host}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.test"},
        {"Origin": "http://localhost:1234"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_origins_change_nothing(client, folder, headers):
    assert upload(client, "a.csv", headers=headers).status_code == 403
    assert list(folder.iterdir()) == []
    assert upload(client, "a.csv", headers={"Origin": "http://localhost"}).status_code == 303


def test_uploads_get_plain_names_and_replace_nothing(client, folder):
    for name in "../../a.csv", "/x/a.CSV", ".a.csv", "--out=b.csv.gz":
        assert upload(client, name).status_code == 303
    assert sorted(os.listdir(folder / "uploads")) == ["a-2.csv", "a-3.csv", "a.csv", "out-b.csv.gz"]
    for name in "run.sqlite", "model.echolet", "a.pkl", "numpy.py", "studio.json", "a.html":
        assert "is not a table" in upload(client, name).text
    assert len(os.listdir(folder / "uploads")) == 4


def test_an_upload_is_never_unpickled(client, folder):
    class Marking:
        def __reduce__(self):
            return os.mkdir, (str(folder / "unpickled"),)

    np.save(array := io.BytesIO(), np.array([Marking()]))
    for name, content in {"a.npy": array.getvalue(), "b.dat": pickle.dumps(Marking())}.items():
        assert "Cannot read" in upload(client, name, content, follow_redirects=True).text
    assert not (folder / "unpickled").exists()


def test_nothing_outside_the_folder_is_used(client, folder):
    small_run(outside := folder.parent / "outside")
    small_run(folder / "own")
    (outside / "secret.csv").write_text("secret-column\n1\n2\n")
    for link, target in {"linked": "", "uploads": "", "a.csv": "secret.csv", "own/forecast.csv": "secret.csv"}.items():
        (folder / link).symlink_to(outside / target)
    before = sorted(os.listdir(outside))
    refused = [
        *(client.get("/new", query_string={"data": name}) for name in ("a.csv", "../outside/secret.csv")),
        *(client.get("/run", query_string={"run": name}) for name in ("linked", "../outside", str(outside), "own")),
        client.post("/new", data={"data": "co2", "name": "../outside/new"}),
        upload(client, "b.csv"),
    ]
    for response in refused:
        assert "leads outside the studio&#39;s folder" in response.text
        assert "secret-column" not in response.text
    for file in "forecast.csv", "../a.csv", "run.sqlite":
        assert client.get("/download", query_string={"run": "own", "file": file}).status_code in (400, 404)
    assert sorted(os.listdir(outside)) == before


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["export", "run", "a.c"], "not a call of echolet tune"),
        (["tune", "co2", "--scheduler=somewhere"], "does not run a command with --scheduler"),
        (["tune", "-"], "does not run a command with -"),
        (["tune", "--", "-"], "is not in the studio"),
        (["tune", "~/a.csv"], "is not in the studio"),
        (["tune", "../a.csv"], "leads outside"),
        (["tune", "co2", "--test", "../a.csv"], "leads outside"),
        (["tune", "co2", "--space=../a.csv"], "leads outside"),
    ],
)
def test_a_folders_command_is_checked_before_it_runs(client, folder, words, reason):
    (folder.parent / "a.csv").write_bytes(TABLE)
    record(folder / "foreign", words)
    assert reason in client.post("/resume?run=foreign").text
    assert os.listdir(folder / "foreign") == ["studio.json"]


def test_a_command_typed_elsewhere_finds_its_data_and_writes_only_to_its_run(folder):
    (folder / "-lab" / "run").mkdir(parents=True)
    (folder / "-lab" / "a.csv").write_bytes(TABLE)
    typed = Tune.parse(["tune", "a.csv", "--out", "/elsewhere", "--overwrite", "--target", "--shared", "--test=20%"])
    words = typed.confined(Workspace(folder), folder / "-lab" / "run").words
    assert words == ["tune", "./-lab/a.csv", "--target=--shared", "--test=20%", "--out=./-lab/run"]


def test_a_file_is_never_taken_for_its_namesake_in_another_folder(folder):
    (run := folder / "lab" / "run").mkdir(parents=True)
    for name in "a.csv", "lab/a.csv", "lab/co2":
        (folder / name).write_bytes(TABLE)

    def data(line):
        return Tune.parse(["tune", *line.split()]).confined(Workspace(folder), run).data

    assert data("a.csv --out run") == "lab/a.csv"
    assert data("a.csv --out lab/run") == "a.csv"
    assert data("co2 --out run") == "lab/co2"
    with pytest.raises(ValueError, match=r"could be a\.csv or lab/a\.csv"):
        data("a.csv --out /elsewhere")


def test_the_studio_knows_every_option_of_tune_but_the_scheduler():
    options = [each for each in typer.main.get_command(app).commands["tune"].params if each.name != "data"]
    assert {word for each in options if each.is_flag for word in each.opts + each.secondary_opts} == set(SWITCHES)
    assert {each.opts[0][2:] for each in options if not each.is_flag} == _WITH_A_VALUE | {"scheduler"}


def test_a_process_that_only_has_the_stored_id_is_not_the_search(folder):
    record(folder / "old", ["tune", "co2"], os.getpid())
    assert Job.of(folder / "old").process() is None


def test_a_run_that_another_program_holds_is_shown_as_running(client, folder):
    small_run(folder / "held")
    with locked(folder / "held"):
        assert "Another program is running it" in client.get("/run?run=held").text
    assert not is_locked(folder / "held")
    assert "Finished" in client.get("/run?run=held").text


def test_a_report_in_the_folder_is_not_served(client, folder):
    small_run(folder / "run")
    (folder / "run" / "report.html").write_text("<p>anyone's page")
    response = client.get("/report?run=run")
    assert "Echolet report" in response.text
    assert response.headers["Content-Security-Policy"].startswith("sandbox")
