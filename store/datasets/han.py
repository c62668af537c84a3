"""Han and colleagues' second experiment: ratings by participant."""

import ast
from collections.abc import Iterator

from inductdb.store.datasets.dataset import Dataset, Loader
from inductdb.store.datasets.download import on_github
from inductdb.store.entities.summary import Summary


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


HAN = Dataset(
    name="han2024",
    holds="Ratings of 1,161 arguments by participant, and GPT predictions",
    citation="Han, Ransom, Perfors and Kemp (2024), Cognitive Systems Research 83",
    terms="MIT repository",
    load=_load,
    downloads=on_github(
        "S-J-HAN/InductiveReasoningInLargeLanguageModels",
        "0888856bbce044dbc3e4d80d644864781952ab24",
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
