"""Statistics over stored ratings and predictions."""
