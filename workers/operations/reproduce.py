"""Both papers, from the public data to one report, with our models beside the authors'."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from inductdb.store.analysis.results import Results
from inductdb.store.datasets.registry import import_dataset
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.labels import imported_labels
from inductdb.store.errors import unknown
from inductdb.store.formats.folders import filling
from inductdb.store.language.names import several
from inductdb.store.progress import log, progress
from inductdb.store.reports import papers
from inductdb.store.reports.page import Exhibit, Section, check_formats, write_page
from inductdb.store.reports.sets import provenance
from inductdb.workers.modelling.specs import parse, unparse
from inductdb.workers.operations.paper_models import ON_REQUEST, PaperModels
from inductdb.workers.operations.report import property_sections
from inductdb.workers.operations.score import score

LEUVEN = "space=leuven,taxonomy=leuven"
INDUCTION = ["isc-ci-ratings", "isc-ci-factors", "isc-ci-2a", "isc-ci-2b"]
BHATIA = ["bhatia2023-ratings", "bhatia2023-effects", "bhatia2023-osherson"]
MAIN_TEXT = ["Feature Overlap", "Feature Overlap - Logit", "DeBERTa - MNLI", "GPT3 - DaVinci"]
LLM_ROWS = "A language model of our own in both papers", "inductdb reproduce --model llm:model=NAME"


def reproduce(
    db: Database,
    out: str | Path = "inductdb-reproduction",
    *,
    models: str | Sequence[str] = (),
    also: str | Sequence[str] = (),
    quick: bool = False,
    figures: str | None = None,
    tables: str | None = None,
) -> pd.DataFrame:
    """Import the public data, and write `report.html` on both papers to the folder `out`.

    It trains a completion and an ISC-CI network if the store has none, unless it is to be `quick`.
    `also` asks for the slow models: "verifier" and "nli". `models` adds others to the induction
    sets. `figures` and `tables` are as for `report`. Returns the `rows` of the papers that still
    need a model, each with the `command` that provides it.
    """
    check_formats(figures, tables)
    for name in {*several(also)} - {*ON_REQUEST}:
        raise unknown("model to add", name, ON_REQUEST)
    for name in ("leuven", "isc-ci", "bhatia2023", "osherson1990"):
        log.info("%s", "\n".join(import_dataset(db, name)[-1].notes[-2:]))
    ours = PaperModels(db)
    spaces = ours.completion(not quick)
    verifiers = ours.verifier("verifier" in several(also))
    bhatias = [f"overlap:space={name},taxonomy=leuven" for name in spaces + verifiers]
    bhatias += [f"overlap:space={name},taxonomy=leuven,values=logit" for name in verifiers]
    bhatias += ours.judges("nli" in several(also))
    plan = _plan(bhatias, ours.network(not quick), several(models))
    sets = {}
    for name, specs in plan.items():
        own = list(score(db, name, specs)["model"]) if specs else []
        entry = catalogue.find(db, "set", name)
        shown = MAIN_TEXT if name in BHATIA else imported_labels(db, entry)
        sets[name] = Results(db, entry, own + shown)

    has_llm = any(parse(spec)[0] == "llm" for spec in several(models))
    missing = pd.DataFrame(ours.missing + [LLM_ROWS] * (not has_llm), columns=["rows", "command"])
    with progress("Analysing"):
        sections = [papers.in_short(sets), papers.bhatia(sets)]
        sections += property_sections(
            db, "bhatia2023-effects", (spaces or verifiers or ["leuven"])[0]
        )
        sections += [papers.isc_ci(sets), provenance(db, list(sets.values()))]
    if len(missing):
        exhibit = Exhibit("Missing", missing, "Each command adds its rows to this report.")
        sections.insert(-1, Section("Rows that need a model", exhibits=[exhibit]))
    with filling(out, "reproduce") as draft:
        write_page("Two papers, reproduced", sections, draft / "report.html", figures, tables)
    log.info("Wrote %s", Path(out) / "report.html")
    return missing


def _plan(bhatias: list[str], networks: list[str], extra: list[str]) -> dict[str, list[str]]:
    """The specs to score on each set."""
    inferring = [
        f"context:{LEUVEN}",
        f"focus:{LEUVEN}",
        *(f"isc-ci:network={n},{LEUVEN}" for n in networks),
    ]
    plain = [f"overlap:{LEUVEN}", f"scm:{LEUVEN}"]
    plan = dict.fromkeys(BHATIA, bhatias + extra)
    plan["bhatia2023-ratings"] = [
        *bhatias,
        *extra,
        "scm:space=osherson1990,taxonomy=osherson1990",
    ]
    plan |= dict.fromkeys(INDUCTION, plain + inferring + extra)
    return plan | {
        "leuven-similarity": [plain[0], f"contrast:{LEUVEN}", *_with(inferring, direction="both")],
        "isc-ci-4a": [f"contrast:{LEUVEN},alpha=1,beta=0", *inferring],
        "isc-ci-4b": _with(inferring, choice="accumulators"),
    }


def _with(specs: list[str], **parameters: str) -> list[str]:
    return [unparse(kind, given | parameters) for kind, given in map(parse, specs)]
