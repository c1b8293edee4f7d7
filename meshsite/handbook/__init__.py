"""The second demo: an agent that follows links through an invented hotel's handbook, to answer a question."""
