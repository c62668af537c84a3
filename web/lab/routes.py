"""Every page's address."""

from dataclasses import dataclass

from inductdb.web.lab.answering import Page
from inductdb.web.lab.pages import (
    generating,
    home,
    importing,
    jobs,
    results,
    scoring,
    sets,
    studies,
    trying,
)


@dataclass(frozen=True)
class Address:
    path: str
    page: Page
    method: str = "GET"
    heavy: bool = False
    """Whether a helper process does it: all that imports, computes or draws."""
    takes_files: bool = False


ADDRESSES = [
    Address("/", home.home),
    Address("/search", home.search),
    Address("/list/{what}", home.whole_list),
    Address("/show/{kind}", home.details),
    Address("/sets/{set}", results.results, heavy=True),
    Address("/sets/{set}/arguments", sets.arguments),
    Address("/sets/{set}/versions", sets.versions),
    Address("/sets/{set}/download/{what}", sets.download, heavy=True),
    Address("/sets/{set}/score", scoring.choose, heavy=True),
    Address("/sets/{set}/score", scoring.score, "POST", heavy=True),
    Address("/leaderboard", results.leaderboard, heavy=True),
    Address("/try", trying.argument, heavy=True),
    Address("/item", trying.item, heavy=True),
    Address("/upload", importing.choose),
    Address("/upload", importing.receive, "POST", takes_files=True),
    Address("/upload/{upload}", importing.preview, heavy=True),
    Address("/upload/{upload}", importing.finish, "POST", heavy=True),
    Address("/datasets", importing.datasets, heavy=True),
    Address("/datasets", importing.add_dataset, "POST", heavy=True),
    Address("/generate", generating.choose, heavy=True),
    Address("/generate", generating.generate, "POST", heavy=True),
    Address("/jobs", jobs.jobs),
    Address("/jobs/{job}", jobs.job),
    Address("/jobs/{job}/cancel", jobs.cancel, "POST"),
    Address("/jobs/{job}/retry", jobs.retry, "POST", heavy=True),
    Address("/studies/{study}", studies.study),
]
