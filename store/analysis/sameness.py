"""Which rows of a set hold the same argument."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from inductdb.store.language.arguments import as_text
from inductdb.store.language.names import in_the_singular


def stimulus_keys(rows: pd.DataFrame) -> pd.Series:
    """A number for each position, which the order of premises and plurals have no say in.

    `rows` are those of `Results`. The options of a choice count in their order.
    """
    lists = pc.split_pattern(as_text(rows["premises"]), ", ")
    codes, names = pd.concat([lists.flatten().to_pandas(), rows["conclusion"]]).factorize()
    hashes = _hashed(pd.Series(in_the_singular(names)))[codes]
    parts = rows[["property", "task"]].reset_index("option")
    parts["premises"] = np.add.reduceat(hashes[: -len(rows)], lists.offsets.to_numpy()[:-1])
    parts["conclusion"] = hashes[-len(rows) :]
    return pd.Series(_hashed(parts).view(np.int64), parts.index).groupby("position").sum()


def _hashed(values: pd.Series | pd.DataFrame) -> NDArray[np.uint64]:
    return np.asarray(pd.util.hash_pandas_object(values, index=False))
