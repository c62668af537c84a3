"""The public data sets. A new one is a file here and a line in `registry.py`."""
