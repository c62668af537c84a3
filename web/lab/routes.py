"""Every page's address."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Address:
    path: str
    page: str
    """A file in `pages` and its function. Only the process that runs it imports it."""
    method: str = "GET"
    heavy: bool = False
    """Whether a helper process does it: all that imports, computes or draws."""
    takes_files: bool = False


ADDRESSES = [
    Address("/", "home:home"),
    Address("/search", "home:search"),
    Address("/list/{what}", "home:whole_list"),
    Address("/show/{kind}", "home:details"),
    Address("/sets/{set}", "results:results", heavy=True),
    Address("/sets/{set}/arguments", "sets:arguments"),
    Address("/sets/{set}/versions", "sets:versions"),
    Address("/sets/{set}/download/{what}", "sets:download", heavy=True),
    Address("/sets/{set}/score", "scoring:choose", heavy=True),
    Address("/sets/{set}/score", "scoring:score", "POST", heavy=True),
    Address("/leaderboard", "results:leaderboard", heavy=True),
    Address("/try", "trying:argument", heavy=True),
    Address("/item", "trying:item", heavy=True),
    Address("/upload", "importing:choose"),
    Address("/upload", "importing:receive", "POST", takes_files=True),
    Address("/upload/{upload}", "importing:preview", heavy=True),
    Address("/upload/{upload}", "importing:finish", "POST", heavy=True),
    Address("/datasets", "importing:datasets"),
    Address("/datasets", "importing:add_dataset", "POST", heavy=True),
    Address("/generate", "generating:choose"),
    Address("/generate", "generating:generate", "POST", heavy=True),
    Address("/jobs", "jobs:jobs"),
    Address("/jobs/{job}", "jobs:job"),
    Address("/jobs/{job}/cancel", "jobs:cancel", "POST"),
    Address("/jobs/{job}/retry", "jobs:retry", "POST", heavy=True),
    Address("/studies/{study}", "studies:study"),
]
