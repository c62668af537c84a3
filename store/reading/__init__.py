"""The one reader behind every importer."""
