"""The report of a real run, as a browser and a CSV reader see it."""

import csv
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser

import pytest

SOURCE = "</title><script>alert(1)</script>"
NAME = "=a,\"b\" <img src=x onerror='alert(1)'> é%s.fil"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text, self.ids, self.links = Counter(), "", set(), set()
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags[tag] += 1
        self.ids.add(attrs.get("id"))
        self.links.update(attrs[key] for key in ("href", "src") if key in attrs)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def results(unsweep):
    sky = ["--pulsar", "0.0331,30,0.05,40", "--burst", "2,40,0.002,30", "--source", SOURCE]
    unsweep("simulate", "--nchans", 32, "--nsamples", 32768, "--foff", -8, *sky, "-o", NAME)
    unsweep("search", NAME, "--dm", "0:50", "-o", "out")
    return unsweep.folder / "out"


def check(page):
    assert SOURCE in page.text
    assert NAME in page.text
    assert page.tags["script"] == page.tags["img"] == 0
    assert {"candidate-1", "pulse-1"} <= page.ids
    assert page.tags["image"] >= 5
    for link in page.links:
        assert link.startswith("data:image/png") or (link[0] == "#" and link[1:] in page.ids)


def test_names_stay_text_and_the_page_needs_no_other_file(results):
    check(Page((results / "report.html").read_text()))
    with (results / "your_candmaker.csv").open() as file:
        assert next(csv.DictReader(file))["file"] == str(results.parent.resolve() / NAME)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_reads_the_page_the_same_way(results):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    command = ["chromium", *flags, f"--user-data-dir={results.parent / 'browser'}", (results / "report.html").as_uri()]
    check(Page(subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout))
