"""
Work that a worker carries out, and that another worker takes over if the first one dies.

A piece of work is a database row (`models`). A queued job only says "look at this row" (`jobs`), so a job may be lost
or run twice. The worker takes a lease on the row and writes through it (`lease`).
"""
