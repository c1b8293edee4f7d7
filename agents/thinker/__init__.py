"""
An agent loop for a model that only chooses. Start reading at `thinker.py`.

A run pursues a *goal* in *turns*. In each turn the model picks a *tool* and the *artifacts* to run it on, and the tool
makes more artifacts. The model also judges which artifacts meet the goal's conditions, and those are the answer.
"""
