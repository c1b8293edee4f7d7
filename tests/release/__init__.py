"""
Holds today's code to what each release offered and stored. `formats/N` is the record of one release.

The code behind an interface may move, so these tests reach it only as outsiders do: through released Python names,
the command line, HTTP and SQL. A record is never edited or made again. `record.py` says how to add the next one.
"""
