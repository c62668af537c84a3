"""The migrations, one file a revision, numbered in order."""
