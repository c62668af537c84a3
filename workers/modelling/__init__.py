"""What all models share: their base classes, specs, fingerprints and batching."""
