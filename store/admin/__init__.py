"""Running a store for a lab: users, backups, and taking things out."""
