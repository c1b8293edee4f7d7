"""
Runs of a thinker: taking their turns, storing them, and showing them on a live page.

Nothing here knows what a run's tools do. That is left to its kind (`kinds`), of which finders are one.
"""
