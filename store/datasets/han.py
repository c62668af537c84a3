"""Han and colleagues' two experiments: ratings, and comparisons of pairs, by participant."""

import ast
from collections.abc import Iterator

import pandas as pd

from inductdb.store.datasets.dataset import Dataset, Loader
from inductdb.store.datasets.download import on_github
from inductdb.store.entities.summary import Summary

CITATION = "Han, Ransom, Perfors and Kemp (2024), Cognitive Systems Research 83"
REPOSITORY = (
    "S-J-HAN/InductiveReasoningInLargeLanguageModels",
    "0888856bbce044dbc3e4d80d644864781952ab24",
)
TOP = 5
EFFECTS = {
    "Asymmetry": "induction-asymmetry",
    "Diversity (General)": "diversity-general",
    "Diversity (Specific)": "diversity-specific",
    "Inclusion Fallacy": "inclusion-fallacy",
    "Monotonicity (General)": "monotonicity-general",
    "Monotonicity (Specific)": "monotonicity-specific",
    "Nonmonotonicity (General)": "nonmonotonicity-general",
    "Nonmonotonicity (Specific)": "nonmonotonicity-specific",
    "Similarity": "similarity",
    "Specificity": "conclusion-specificity",
    "Typicality": "premise-typicality",
}


def _load(source: Loader) -> Iterator[Summary]:
    judged = source.files.csv("model_ratings.csv", index_col=0).reset_index(names="id")
    trials = source.files.csv("clean_human_ratings.csv")
    rows = judged[["id", "conclusion", "domain", "conclusion_type"]].assign(
        premises=["; ".join(ast.literal_eval(names)) for names in judged["premises"]]
    )
    scores = judged.filter(regex="^id$|_(rating|maxsim|meansim|scm)$")
    yield from source.stimuli("han2024", rows, scores, by="conclusion_type")
    responses = trials[~trials["is_control"]].merge(judged[["argument", "id"]])
    answers, cut = responses[["pid", "id", "rating"]], responses["light_cut"]
    # The rest carry no mark, so that importing again lifts none of the lab's own exclusions.
    summary = source.responses("han2024", [answers[~cut], answers[cut].assign(excluded=True)])
    summary.left_out["attention checks"] = int(trials["is_control"].sum())
    yield summary


def _load_pairs(source: Loader) -> Iterator[Summary]:
    """Each pair is turned, and its ratings too, so that the stronger in theory is option 1."""
    trials = source.files.csv("clean_human_ratings.csv")
    trials = trials[~(left_out := trials["is_control"] | trials["is_osherson"])]
    turned = trials["is_arg2_stronger"]
    rows = pd.DataFrame({"effect": trials["phenomenon"].map(EFFECTS), "domain": trials["domain"]})
    for option, other in ((1, 2), (2, 1)):
        for part in ("premises", "conclusion"):
            own, others = trials[f"arg{option}_{part}"], trials[f"arg{other}_{part}"]
            rows[f"argument {option} {part}"] = own.mask(turned, others)
    rows["id"] = rows.groupby(list(rows)).ngroup()
    yield from source.stimuli("han2024-pairs", rows.drop_duplicates().sort_values("id"))
    rating, cut = trials["human_rating"], trials["is_removed_participant"]
    answers = pd.DataFrame({"participant": trials["uid"], "id": rows["id"]})
    answers["value"] = rating.mask(turned, TOP - rating)
    answers["option_order"] = turned.map({False: "AB", True: "BA"})
    tables = [answers[~cut], answers[cut].assign(excluded=True)]
    summary = source.responses("han2024-pairs", tables, graded=(0, TOP), factors="option_order")
    summary.left_out["attention checks and Osherson's own pairs"] = int(left_out.sum())
    yield summary


HAN = Dataset(
    name="han2024",
    holds="Ratings of 1,161 arguments by participant, and GPT predictions",
    citation=CITATION,
    terms="MIT repository",
    load=_load,
    downloads=on_github(
        *REPOSITORY,
        [
            (
                "data/experiment_2/clean_human_ratings.csv",
                "dd9330a3f440e78243d21b6f402df4e699f0a8f2992c33569e9fdbd84deaf71d",
            ),
            (
                "data/experiment_2/model_ratings.csv",
                "55deec507d2b4f35f7a2e57b5d29a8920abdb1f6b38e7f505499989a3fe8dcf9",
            ),
        ],
    ),
)
HAN_PAIRS = Dataset(
    name="han2024-pairs",
    holds="Graded comparisons of 782 pairs of arguments by participant, for eleven phenomena",
    citation=CITATION,
    terms="MIT repository",
    load=_load_pairs,
    downloads=on_github(
        *REPOSITORY,
        [
            (
                "data/experiment_1/clean_human_ratings.csv",
                "2a76d77933ed866c4bbc7f8df278c33e0d0b95613be5b5baaf5a89248e133310",
            ),
        ],
    ),
)
