"""Work that a worker carries out, and that another worker takes over if the first one dies."""
