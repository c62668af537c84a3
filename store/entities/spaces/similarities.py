"""People's ratings of how alike pairs of items are. The "features" are the items again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store.arrays import Floats, Matrix
from inductdb.store.entities.spaces.space import Space


class SimilaritySpace(Space):
    kind = "similarities"
    has_features = False

    def similarities(self, first: Matrix, second: Matrix, second_items: Sequence[str]) -> Floats:
        """The ratings, with NaN for a pair that nobody rated."""
        columns = pd.Index(self.features).get_indexer(second_items)
        return np.where(columns >= 0, first[:, columns].astype(float), np.nan)
