"""Participants without a browser, who speak to a collector as its page does."""

import re

import requests

from inductdb import store

from .helpers import wait_for


def address_of(process):
    """Where a `study serve` that `spawn` started is listening."""
    return wait_for(lambda: re.search(r"answers at (\S+)\.", process.log.read_text()))[1]


def links(db, url, name="s"):
    return store.study_links(db, name, url=url).set_index("what")["link"]


class Participant:
    def __init__(self, link, id):
        self.link, self.id = link, id
        self.deal = self.post("session", agreed=True)
        self.rows = [row["number"] for row in self.deal.get("rows", [])]

    def post(self, action, **message):
        message = {"participant": self.id} | message
        return requests.post(f"{self.link}/{action}", json=message, timeout=60).json()

    def answer(self, number, value, **changed):
        given = {
            "seed": self.deal["seed"],
            "number": number,
            "value": value,
            "rt": 2000,
            "trial": 0,
        }
        return self.post("answer", **given | changed)["status"]

    def finish(self, rate=lambda row: 1 + row["number"] % 7, attentive=True, **changed):
        for row in self.deal["rows"]:
            assert self.answer(row["number"], rate(row), **changed) == "stored"
        for check in range(-self.deal["checks"], 0):
            assert self.answer(check, int(attentive)) == "stored"
        return self.post("session")
