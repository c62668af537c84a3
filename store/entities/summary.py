"""What an import stored and what it left out."""

from dataclasses import dataclass, field

from inductdb.store.entities.catalogue import Entry

RESCORE = "Scores from before this are now in `score_history`. `inductdb score` renews them."


@dataclass
class Summary:
    """Counts by name, such as `stored["items"]`. Printing it gives the command's report."""

    entry: Entry
    changed: bool
    """Whether the store now holds anything that it did not."""
    stored: dict[str, int]
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False

    def __str__(self) -> str:
        verb = "Unchanged" if not self.changed else "Would store" if self.dry_run else "Stored"
        lines = [f"{verb} {self.entry.kind} {self.entry.pinned_name}: {_counts(self.stored)}."]
        if any(self.left_out.values()):
            lines.append(f"Left out: {_counts(self.left_out)}.")
        return "\n  ".join(lines + self.notes)

    __repr__ = __str__


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "nothing"
