"""The earlier home of the models in `agents.review`, kept so that programs can still import them."""
