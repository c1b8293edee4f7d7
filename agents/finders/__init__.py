"""Finders: runs that read a folder of files and quote the statements that match a search."""
