"""Limits on input. Each lies far above real use, and `docs/files.md` lists them."""

FILE_BYTES = 1_000_000_000
NAME_LENGTH = 200
PROPERTY_LENGTH = 1_000
PREMISES = 100
MATRIX_CELLS = 200_000_000
GENERATED_ROWS = 20_000_000
DESIGNED_ROWS = 5_000
TAXONOMY_ITEMS = 100_000
FACTORS = 50
LEVELS = 50
"""That one analysis compares."""
MIXED_MODEL_WORK = 10_000_000_000
