"""Limits on input, each far above real use. `docs/files.md` and `docs/studies.md` list them."""

FILE_BYTES = 1_000_000_000
NAME_LENGTH = 200
PROPERTY_LENGTH = 1_000
PREMISES = 100
MATRIX_CELLS = 200_000_000
COMPLETED_ITEMS = 25_000
"""In one space that a completion learns from."""
GENERATED_ROWS = 20_000_000
DESIGNED_ROWS = 5_000
TAXONOMY_ITEMS = 100_000
STUDY_BYTES = 1_000_000
STUDY_TEXT = 50_000
TRIALS = 1_000
"""For one participant of a study."""
SESSIONS = 100_000
"""In one study."""
FACTORS = 50
LEVELS = 50
"""That one analysis compares."""
MIXED_MODEL_WORK = 10_000_000_000
