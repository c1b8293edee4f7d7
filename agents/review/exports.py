"""Lists a subject's labels for a download. The rows hold names and figures, and none of a call's text."""

from django.db.models import QuerySet

from agents.models import Agent
from agents.review.labels import current_labels
from agents.review.models import Label
from agents.review.served import model_of
from agents.subjects import Subject
from agents.web.downloads import Row

LABEL_COLUMNS = (
    *("created_at", "author", "via", "call_id", "agent", "model"),
    *("choice", "probability", "threshold", "label", "counts", "in_sample"),
)


def label_rows(subject: Subject, agents: QuerySet[Agent]) -> list[Row]:
    """Returns every label, oldest first. One `counts` if it is the latest on its case."""
    mine = {"subject": subject.key, "verdict__call__agent__in": agents}
    sampled = dict(current_labels(**mine).values_list("pk", "sampled"))
    labels = Label.objects.filter(**mine).select_related("verdict__call__agent").defer("verdict__call__answers")
    with_models = labels.annotate(model=model_of("verdict__call__")).iterator()
    return [_row(subject, label, label.model, sampled.get(label.pk)) for label in with_models]


def _row(subject: Subject, label: Label, model: str, sampled: bool | None) -> Row:
    verdict, call = label.verdict, label.verdict.call
    choice, option = (subject.option_name(each, label.wording) for each in (verdict.choice, label.option))
    return (
        *(label.created_at.isoformat(), label.author, label.via, call.pk, call.agent.slug, model),
        *(choice, verdict.probability, verdict.threshold, option, int(sampled is not None), int(bool(sampled))),
    )
