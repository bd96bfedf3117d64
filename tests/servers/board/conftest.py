import html
import re
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from support.world import CLEW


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
