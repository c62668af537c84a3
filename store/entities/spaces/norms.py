"""Feature norms: what people said of a fixed list of items."""

from inductdb.store.entities.spaces.space import Space


class NormsSpace(Space):
    kind = "norms"
    can_teach = True

    def require_presence(self, reader: str) -> None:
        """Norms have a threshold, also on a scale that starts below 0."""
