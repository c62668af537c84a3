"""The `inductdb` command: parse, call, print. Heavy imports wait inside the commands."""
