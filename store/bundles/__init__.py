"""Sets with all their data as a folder to publish, and back."""
