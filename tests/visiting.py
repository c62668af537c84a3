"""Someone at the lab's pages, without a browser."""

import re
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup

from .helpers import wait_for


def link_of(server):
    """What a real `inductdb serve` has printed."""
    wait_for(lambda: "Ctrl-C" in server.log.read_text() or server.poll() is not None)
    return re.search(r"http\S+", server.log.read_text())[0]


class Visitor(requests.Session):
    def __init__(self, link):
        super().__init__()
        self.trust_env, self.link = False, link
        self.get(link)

    def request(self, method, url, **options):
        """It waits while a page shows progress. `soup` is the page, and `words` its text."""
        reply = super().request(method, urljoin(self.link, url), **options)
        while reply.status_code == 202:
            while super().request("GET", reply.url, headers={"X-Waiting": "1"}).status_code == 202:
                pass
            reply = super().request("GET", reply.url)
        if "html" in reply.headers.get("content-type", ""):
            reply.soup = BeautifulSoup(reply.text, "html.parser")
            reply.words = " ".join(reply.soup.main.get_text(" ").split())
        return reply

    def sign_in(self, login, password, **more):
        return self.post("/sign-in", data={"login": login, "password": password} | more)

    def submit(self, url, files=None, **fields):
        token = self.get("/upload").soup.find("input", {"name": "form_token"})["value"]
        return self.post(url, data=fields | {"form_token": token}, files=files)

    def upload(self, content, name="study.csv", kind="arguments", **fields):
        return self.submit("/upload", {"file": (name, content)}, kind=kind, **fields)

    def press(self, page, button, **changed):
        """Post a form as the page has filled it in."""
        button = page.soup.find("button", string=re.compile(button))
        form, fields = button.find_parent("form"), {}
        for one in [*form.select("input:not([type=checkbox], [type=radio]), [checked]"), button]:
            fields.setdefault(one.get("name", ""), []).append(one.get("value", ""))
        for option in form.select("option[selected]"):
            fields[option.parent["name"]] = option["value"]
        return self.post(button.get("formaction") or form["action"], data=fields | changed)


def cells(page, heading):
    return [cell.text for cell in page.soup.find_all("td", {"data-name": heading})]
