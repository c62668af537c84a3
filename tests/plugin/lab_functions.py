def shared(premises, conclusion, gain=1.0):
    """The features that the conclusion shares with any premise."""
    return gain * (premises.max(axis=0) @ conclusion)
