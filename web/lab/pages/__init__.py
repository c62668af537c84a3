"""A function for each page: it reads the request, calls the store, and picks a template."""
