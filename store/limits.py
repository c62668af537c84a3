"""Limits on input. Each lies far above real use, and `docs/files.md` lists them."""

FILE_BYTES = 1_000_000_000
NAME_LENGTH = 200
PROPERTY_LENGTH = 1_000
PREMISES = 100
MATRIX_CELLS = 200_000_000
TAXONOMY_ITEMS = 100_000
