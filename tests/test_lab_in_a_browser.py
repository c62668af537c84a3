"""Someone alone on a laptop or a phone, in real Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from inductdb import store, workers

from .browsing import DEVICES, check_access
from .participants import Participant, links
from .visiting import Visitor, link_of

pytestmark = pytest.mark.xdist_group("lab in a browser")


class Person:
    def __init__(self, browser, link, device):
        self.page, self.errors = browser.new_context(**DEVICES[device]).new_page(), []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on(
            "console", lambda note: "Content Security" in note.text and self.errors.append(note)
        )
        self.page.goto(link)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def sees(self, text, check=True):
        expect(self.page.locator("main")).to_contain_text(text)
        self.page.wait_for_load_state()
        if check:
            check_access(self.page)
        assert not self.errors


@pytest.mark.parametrize("device", DEVICES)
def test_from_a_spreadsheet_to_the_best_model_in_an_empty_store(
    db, new_store, spawn, browser, tmp_path, device
):
    with new_store() as other:
        store.import_starter(other)
        store.generate(other, "diversity-specific", "s", n=40)
        workers.score(other, "s", "context")
        rows = store.set_rows(other, "s")
    sheet = rows[["premises", "conclusion"]].assign(strength=rows["context:space=starter"].round(2))
    sheet.to_excel(tmp_path / "My study (1).xlsx", index=False)

    person = Person(browser, link_of(spawn("serve", "--port", 0)), device)
    person.sees("There are none yet")
    person.click("upload a spreadsheet", "link")
    person.sees("before anything is stored")
    person.page.get_by_label("File:").set_input_files(tmp_path / "My study (1).xlsx")
    person.click("Read it")
    person.sees("Would store set My study 1@1: 40 arguments")
    assert store.stored(db, "sets").empty
    person.page.get_by_label("mean ratings").select_option("strength")
    person.click("Store it")
    person.sees("First, add feature norms")
    person.click("Add the starter norms")
    person.sees("knows 100% of this set's words")
    person.click("Score it")
    person.sees("The best model is context:space=starter, with r = 1.00 on 40 rows")

    person.click("Arguments", "link")
    person.page.get_by_label("Sort by").select_option("human")
    person.click("Show")
    person.sees("human \u2191" if device == "laptop" else "Rows 1 to 40")
    with person.page.expect_download() as download:
        person.click("CSV", "link")
    assert list(pd.read_csv(download.value.path())["human"]) == sorted(sheet["strength"])


def test_jobs_and_a_study_are_live(starter, spawn, browser, collector, file):
    store.generate(starter, "similarity", "stimuli", n=4)
    workers.score(starter, "starter", "overlap", queue=True)
    design = "sets = 'stimuli'\nparticipants = 9\nconsent = 'Go on?'\n[arms.a]\n[arms.b]"
    store.create_study(starter, file(design, "s.toml"))
    link = link_of(spawn("serve", "--port", 0))
    assert Visitor(link[:-1]).get("/").status_code == 401

    person = Person(browser, link, "phone")
    person.click("Jobs", "link")
    person.click("Cancel job 1")
    person.sees("Job 1: cancelled", check=False)
    person.click("Retry job 1")
    person.sees("no worker can take this job")
    spawn("worker")
    person.sees("Job 1: done", check=False)

    person.page.goto(link)
    person.click("stimuli", "link")
    person.click("Pick models", "link")
    person.click("Score it")
    person.sees("Models that", check=False)
    assert starter.value("SELECT bool_and(queued) FROM store.batches")

    person.page.goto(link)
    person.page.get_by_role("link", name="s", exact=True).first.click()
    person.sees("0 of 9 have finished", check=False)
    Participant(links(starter, collector)["participants"], "someone").finish()
    person.sees("1 of 9 have finished")
