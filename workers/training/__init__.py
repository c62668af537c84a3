"""Recipes that train something and store the result."""
