"""Words: names, arguments, sentences and prompts. Nothing here knows of files or SQL."""
