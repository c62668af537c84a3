"""What the store holds, with a file for each kind of thing."""
