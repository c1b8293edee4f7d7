from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from agents.access import SignedInRequest, agents_for
from agents.review.calibration import labels_on
from agents.review.queue import backlog
from agents.review.subjects import all_subjects


def overview(request: SignedInRequest) -> HttpResponse:
    agents = agents_for(request.user)
    rows, unused = [], []
    for subject in all_subjects().values():
        labels = dict(labels_on(subject, agents).values_list("sampled").annotate(Count("id")).order_by())
        if labels or subject.verdicts(agents).exists():
            counts = {"sampled": labels.get(True, 0), "chosen": labels.get(False, 0)}
            rows.append({"subject": subject, "waiting": backlog(subject, agents), **counts})
        else:
            unused.append(subject)
    return render(request, "review/overview.html", {"rows": rows, "unused": unused, "tab": "decisions"})
