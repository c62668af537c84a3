"""Running a model on stored arguments or choices."""

import numpy as np
import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges
from inductdb.store.entities.arguments import arguments_within, choices_within
from inductdb.workers.modelling.model import Model
from inductdb.workers.modelling.scores import Scores


def predict(db: Database, model: Model, work: str, ids: Ranges) -> tuple[pd.Index, Scores]:
    """The scores, and what each is of: an argument's id, or a choice's with an option's number."""
    if work == "choices":
        targets, options = choices_within(db, ids)
        return targets, model.predict_choices(options, np.asarray(targets.get_level_values(0)))
    targets, arguments = arguments_within(db, ids)
    return targets, model.predict(arguments)
