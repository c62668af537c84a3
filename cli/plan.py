"""`inductdb plan`."""

from typing import Annotated

from typer import Argument, Option

from inductdb import store
from inductdb.cli.options import AlsoOut, Format, Shown, group
from inductdb.cli.printing import show

app = group()


@app.command()
def plan(
    pilot: Annotated[str | None, Argument(help="A set with responses.")] = None,
    by: Annotated[
        str | None, Option(help="Plan to compare this factor's two levels, or two arms.")
    ] = None,
    difference: Annotated[
        float | None, Option(help="High minus low. With --by, how far the levels differ in that.")
    ] = None,
    participant_sd: Annotated[float | None, Option(help="Of people's own means.")] = None,
    slope_sd: Annotated[float | None, Option(help="Of people's own differences.")] = None,
    argument_sd: Annotated[float | None, Option(help="Of the arguments in one group.")] = None,
    noise_sd: Annotated[float | None, Option(help="Of single answers, beyond those.")] = None,
    between: Annotated[bool, Option("--between", help="A person sees one group only.")] = False,
    choices: Annotated[
        bool, Option("--choices", help="People choose between a high and a low argument.")
    ] = False,
    arguments: Annotated[
        list[int] | None, Option(help="How many in each group. Repeatable.")
    ] = None,
    trials: Annotated[int | None, Option(help="The most that one participant answers.")] = None,
    participants: Annotated[int | None, Option(help="Give the power of this many.")] = None,
    power: Annotated[float, Option(help="The chance of finding the effect.")] = 0.8,
    alpha: Annotated[float, Option(help="The test's level.")] = 0.05,
    format: Shown = Format.table,
    out: AlsoOut = None,
) -> None:
    """Say how many participants and arguments the test of people needs.

    Name a pilot, or state the difference and the standard deviations. What you state replaces the
    pilot's estimate.
    """
    table = store.plan(
        store.connect(),
        pilot,
        by=by,
        difference=difference,
        participant_sd=participant_sd,
        slope_sd=slope_sd,
        argument_sd=argument_sd,
        noise_sd=noise_sd,
        between=between,
        choices=choices,
        arguments=arguments or (),
        trials=trials,
        participants=participants,
        power=power,
        alpha=alpha,
    )
    show(table, format, out)
