"""A study's recruitment, as it goes."""

import pandas as pd

from inductdb import store
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.models import may_score
from inductdb.store.reports.commands import command
from inductdb.store.studies.status import sets_of_study
from inductdb.web.lab.asking import Ask, Reply

PEOPLE_SHOWN = 50


def study(db: Database, ask: Ask) -> Reply:
    name = catalogue.find(db, "study", ask.part("study")).name
    people = store.study_sessions(db, name)
    links = store.study_links(db) if may_score(db) else pd.DataFrame(columns=["study"])
    return ask.page(
        "study",
        arms=store.study_status(db, name).drop(columns="study"),
        people=people.drop(columns="started_at")[::-1].head(PEOPLE_SHOWN),
        started=len(people),
        links=links[links["study"] == name].drop(columns="study"),
        sets=sets_of_study(db, name),
        command=lambda *words: command(["study", words[0], name, *words[1:]]),
    )
