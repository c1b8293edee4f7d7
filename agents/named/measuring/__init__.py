"""Measure: asks a named decision about its examples on the agent's current route, and says how well it did."""
