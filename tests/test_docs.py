"""Every example in the README and the docs runs as written, page by page.

Python blocks share their names. In shell blocks, the lines that call echolet are run; the others set up a machine.
A block with a title, such as ```toml title="space.toml", is written to that file.
Every picture comes from scripts/draw_pictures.py.
"""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PICTURE = re.compile(r"!\[(.*?)\]\((.+?)\)")
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
CALL = re.compile(r"^(?:scripts/)?echolet (.*)", re.MULTILINE)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(kind, title, text) for kind, title, text in blocks if title or kind == "python" or CALL.search(text)]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, command):
    names = {"__name__": "__main__"}
    for kind, title, text in examples(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "sh":
            for line in CALL.findall(text.replace("\\\n", " ")):
                ran = command(*shlex.split(line, comments=True))
                assert ran.status == 0, f"echolet {line}\n{ran.err}"


def test_the_pictures_shown_are_those_that_the_script_draws():
    # The script is read, not imported, since it needs the docs extra.
    script = (ROOT / "scripts" / "draw_pictures.py").read_text(encoding="utf-8")
    names = re.findall(r"^@picture\ndef (\w+)", script, re.MULTILINE)
    drawn = {ROOT / "docs" / "images" / f"{name.replace('_', '-')}.png" for name in names}
    shown = {page.parent / link for page in PAGES for _, link in PICTURE.findall(page.read_text(encoding="utf-8"))}
    assert shown == drawn == set(ROOT.glob("docs/images/*"))


def test_pictures_are_small_and_described():
    for page in PAGES:
        for description, link in PICTURE.findall(page.read_text(encoding="utf-8")):
            assert description, f"{link} in {page.name} has no alt text"
            assert (page.parent / link).stat().st_size < 100_000, link
