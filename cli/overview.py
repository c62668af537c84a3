"""`inductdb --help`, with the commands grouped by what a person wants to do."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Look around": "demo serve judge list show sql",
    "Make stimuli, or bring in your own": "import generate design",
    "Run a study": "plan study exclude",
    "Compute predictions": "score train join fit",
    "Analyse and share": "evaluate effects leaderboard report export reproduce",
    "Keep the store": "db worker jobs default remove withdraw",
}


class ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (n.ljust(width), self.commands[n].get_short_help_str(200))
                        for n in names.split()
                    ]
                )
