import html
import re
import shutil
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browsing import KEEP_MESSAGES, PATIENCE_MS
from support.world import CLEW, require


class Client:
    """The real `clew board`, seen as a browser without scripts sees it."""

    def __init__(self, url):
        self.url, self.host, self.root = url, urlsplit(url).netloc, urlsplit(url).path

    def request(self, path, form=None, **headers):
        connection = HTTPConnection(self.host, timeout=240)
        connection.request("GET" if form is None else "POST", path, form and urlencode(form), headers)
        self.response = connection.getresponse()
        text = self.response.read().decode()
        connection.close()
        return self.response.status, text

    def get(self, page="", status=200, **query):
        got, text = self.request(f"{self.root}{page}?{urlencode(query)}")
        assert got == status, text
        return text

    def form(self, action, page="plan", **query):
        """The hidden fields of a page's first form for this action."""
        form = self.get(page, **query).split(f'action="{action}"')[1].split("</form>")[0]
        return {name: html.unescape(value) for name, value in re.findall(r'hidden" name="(\w+)" value="(.*?)"', form)}

    def post(self, action, form, status=200):
        got, text = self.request(self.root + action, form, Origin=f"http://{self.host}")
        assert got == status, text
        return html.unescape(re.search(r'id="message"[^>]*>(.*?)</p>', text, re.S)[1])


@pytest.fixture
def board(w):
    with open(w.side / "board-errors", "w") as errors:
        process = subprocess.Popen([CLEW, "board"], cwd=w.repo, env=w.env, stdout=subprocess.PIPE, stderr=errors)
    with process:
        try:
            client = Client(process.stdout.readline().split()[-1].decode())
            client.process = process
            yield client
        finally:
            process.terminate()
    assert (w.side / "board-errors").read_text() == ""


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium"), "needs Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, board):
    """Fails the test on a script error, a breach of the content policy, a dialog, or a request to anywhere else."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.add_init_script(KEEP_MESSAGES)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda asked: asked.url.startswith((board.url, "file:")) or faults.append(asked.url))
    yield page
    page.close()
    assert not faults
