"""Files in and out: the one reader behind every importer, and the one writer."""
