"""What the user says about their files, and what the tools that run experiments call a column."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from inductdb.store.entities.cells import Scale, check_scale
from inductdb.store.errors import InputError
from inductdb.store.formats.table import Table, header_key
from inductdb.store.language.names import fold

PARTICIPANTS = (
    *("participant", "participant id", "subject id", "subject", "response id", "prolific pid"),
    *("worker id", "pid", "participant private id", "participant public id", "prolific id"),
    *("subj", "subject nr", "run id"),
)
STIMULI = ("id", "stimulus id", "stimulus", "item id", "argument id", "item")
VALUES = ("value", "response", "rating", "choice", "button pressed")


@dataclass(frozen=True)
class Layout:
    """See `import_responses`."""

    participant: str | None = None
    stimulus: str | None = None
    value: str | None = None
    exclude: str | None = None
    options: Sequence[str] | None = None
    graded: Scale | None = None
    scale: Scale | None = None
    missing: Sequence[str] = ()
    where: Sequence[str] = ()
    factors: dict[str, str | None] = field(default_factory=dict)
    """Each factor's one level, or None if a column has its levels."""
    within: Sequence[str] = ()
    between: Sequence[str] = ()
    relabel: bool = False

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_scale(self.graded)
        if self.options and len({fold(str(label)) for label in self.options}) < max(
            2, len(self.options)
        ):
            raise InputError("--options needs two or more different codes, with commas between.")
        stated = [header_key(name) for name in (*self.within, *self.between)]
        if len(set(stated)) < len(stated) or not set(stated) <= set(map(header_key, self.factors)):
            raise InputError("--within and --between each name another of the --factor options.")

    def participant_column(self, table: Table) -> int | None:
        if self.participant:
            return table.require(self.participant, fix="Check --participant.")
        return table.find(*PARTICIPANTS)

    def stimulus_column(self, table: Table) -> int | None:
        if self.stimulus:
            return table.require(self.stimulus, fix="Check --stimulus.")
        return table.find(*STIMULI)

    def exclusion_column(self, table: Table) -> int | None:
        if self.exclude:
            return table.require(self.exclude, fix="Check --exclude.")
        return table.find("excluded", "exclude")
