"""Files and DataFrames into the store, one kind of data a module."""
