"""The steps of `import responses`: reading a file, telling people apart, and merging."""
