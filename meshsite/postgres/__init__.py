"""The installation's database: the private PostgreSQL that runs when there is no DATABASE_URL, and backups."""
