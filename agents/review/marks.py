from agents.review.labels import marks_of as marks_of
