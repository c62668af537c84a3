"""Han and colleagues' second experiment: ratings by participant."""

import ast
from collections.abc import Iterator

from inductdb.store.datasets.dataset import Dataset, Loader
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
    "han2024",
    "Ratings of 1,161 arguments by participant, and GPT predictions",
    "Han, Ransom, Perfors and Kemp (2024), Cognitive Systems Research 83",
    "MIT repository",
    _load,
)
