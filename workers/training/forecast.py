"""How long a training run has left, from the time that its first steps take."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

WARM_UP_STEPS, TIMED_STEPS = 3, 20


@dataclass
class Forecast:
    total: float = 1
    """All the work, in the unit of `done`."""
    clock: Callable[[], float] = time.monotonic
    steps: list[tuple[float, float]] = field(default_factory=list)

    def after_step(self, done: float) -> str | None:
        """The time left in words, once, when enough steps are timed. A run may begin part done."""
        if len(self.steps) > WARM_UP_STEPS + TIMED_STEPS:
            return None
        self.steps.append((self.clock(), done))
        if len(self.steps) <= WARM_UP_STEPS + TIMED_STEPS:
            return None
        (start, before), (now, _) = self.steps[WARM_UP_STEPS], self.steps[-1]
        return _in_words((now - start) / (done - before) * (self.total - done))


def _in_words(seconds: float) -> str:
    if seconds < 90:
        return "a minute" if seconds > 30 else "half a minute or less"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
