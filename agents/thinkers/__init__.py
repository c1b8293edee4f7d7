"""Runs of thinkers that authors wrote with `meshsite.thinker`: finding their code, storing them, and their pages."""
