"""Saved folders: their files, running a search on one again, what has changed since, and deleting their text."""
