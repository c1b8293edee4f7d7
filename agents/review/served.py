"""
Names the model that answered a call, as Review keeps figures apart: the served model, with the lessons that it used.

A lesson changes the probabilities, so labels on untaught answers say nothing of taught ones.
"""

from django.db.models import CharField, F, Func, Q, QuerySet, Value
from django.db.models.functions import Concat
from django.db.models.lookups import Exact

from decisions.models import Call


class _Lessons(Func):
    """Gives " + lesson 1a2b3c4d" for each digest in an array."""

    template = "array_to_string(ARRAY(SELECT ' + lesson ' || left(digest, 8) FROM unnest(%(expressions)s) digest), '')"
    output_field = CharField()


def model_of(call: str = "") -> Concat:
    """Returns an expression for the model's name. `call` is the path to the call, such as "verdict__call__"."""
    return Concat(F(f"{call}served_model"), _Lessons(f"{call}lessons"), output_field=CharField())


def answered_by(model: str, call: str = "") -> Q:
    return Q(Exact(model_of(call), Value(model)))


def latest_model(calls: QuerySet[Call]) -> str:
    return calls.order_by("-created_at").values_list(model_of(), flat=True).first() or ""
