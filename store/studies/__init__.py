"""Putting a set before participants."""
