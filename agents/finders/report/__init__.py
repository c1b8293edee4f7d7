"""
A run's report, for people who will never see the run: its table in date order, and what was not read.

Nothing of a report is stored. It is made from the run's rows each time, so whatever is corrected or deleted there is
corrected or gone here.
"""
