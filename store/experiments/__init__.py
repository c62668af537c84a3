"""Stimulus sets as experiments that participants can run."""
