"""What users ask for, with a file for each command."""
