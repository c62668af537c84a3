"""The built-in models. Each is registered by an entry point, as a plug-in is."""
