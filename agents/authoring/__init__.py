"""
Turns an author's dataclasses and functions into the artifacts and tools of `agents.thinker`. It is plain Python.

Authors import it as `meshsite.thinker`. Start reading at `definition.py`.
"""
