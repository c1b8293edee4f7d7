"""A named decision's examples: texts with the right answers, which Measure tests on and Teach learns from."""
