"""Looking at the store: SQL, lists, details and exported tables."""
