"""Numbers as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"])
UNANSWERED = -99
"""What Qualtrics, and many who use SPSS, write for no answer."""
SHORT_SCALE = 11
"""No scale with a button for each point goes beyond this."""
PLAIN = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$"
# Either a fraction with three decimals or a whole number with a thousands separator.
TWO_WAYS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
# 1,234.5 and 1,234,567, then 1.234,5 and 1.234.567. They also settle the other cells' marks.
COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,})$"
POINT_GROUPS = r"^[+-]?[1-9]\d{0,2}((\.\d{3})+,\d*|(\.\d{3}){2,})$"
SPACE_GROUPS = r"^[+-]?[1-9]\d{0,2}([\p{Zs}'\x{2019}]\d{3})+([.,]\d*)?$"
FULL_WIDTH = r"^[\x{ff0b}-\x{ff19}\d.,+-]+$"
"""As a Japanese or Chinese keyboard types digits."""


class BadNumber(ValueError):
    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


def parse_numbers(cells: pa.Array, commas_expected: bool) -> NDArray[np.float64]:
    """Cells as floats, with NaN for the missing. Raises for the first that is no clear number."""
    encoded = cells.dictionary_encode()
    codes = np.asarray(encoded.indices, np.intp)
    texts = pc.replace_substring(pc.utf8_lower(encoded.dictionary), "\u2212", "-")

    def matching(pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(texts, pattern), bool)

    def without(signs: str, where: NDArray[np.bool_]) -> pa.Array:
        return pc.if_else(where, pc.replace_substring_regex(texts, signs, ""), texts)

    def refuse(bad: NDArray[np.bool_], problem: str) -> None:
        if bad.any():
            place = int(bad[codes].argmax())
            raise BadNumber(place, f"{cells[place].as_py()!r} {problem}")

    missing = np.asarray(pc.is_in(texts, MISSING), bool)
    if (odd := ~missing & ~matching(PLAIN)).any():
        texts = pc.if_else(matching(FULL_WIDTH), pc.utf8_normalize(texts, "NFKC"), texts)
        texts = without(r"[^\d.,+-]", odd & matching(SPACE_GROUPS))
        if (grouped := matching(COMMA_GROUPS)).any():
            refuse(matching(POINT_GROUPS), "has a point where other cells have a comma")
            texts = without(",", grouped | matching(TWO_WAYS))
        elif (grouped := matching(POINT_GROUPS)).any():
            texts, commas_expected = without(r"\.", grouped | matching(TWO_WAYS)), True
        refuse(odd & ~matching(PLAIN), "is not a number. Write digits alone, or leave it empty")
    comma, point, two_ways = matching(","), matching(r"\."), matching(TWO_WAYS)
    unclear = "could have decimals or a thousands separator. Write it as 1234 or 1.234"
    if not (comma & ~two_ways).any() and (point.any() or not commas_expected):
        refuse(comma, unclear)
    elif comma.any():
        refuse(point & two_ways, "could have a thousands separator, as others have decimal commas")

    plain = pc.if_else(missing, None, pc.replace_substring(texts, ",", "."))
    values = np.asarray(plain.cast(pa.float64()), np.float64)
    refuse(np.abs(values) > np.finfo(np.float32).max, "is too large")
    return values.take(codes)


def is_unanswered(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where numbers are -99, and none of the others comes near enough for it to be a value."""
    code = values == UNANSWERED
    return np.asarray(code & ~np.any(~code & (values < -SHORT_SCALE)))
