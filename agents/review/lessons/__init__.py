"""
Teach: fits lessons for the built-in model from a decision's labelled examples, shows what they gain, and applies them.

A kind of decision offers its questions and examples as an `agents.subjects.Teachable`. `decisions.teaching` does the
fitting, and `agents.teaching` puts the applied lessons on later calls.
"""
