"""
`GET /metrics`, for Prometheus. Every figure is read from the database, so each web process gives the same ones.

No query reads all the calls: counters come from the running totals, and the rest from a bounded number of rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.db.models import Count, Max, Min
from django.db.models.functions import Greatest, Now
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from agents.access import bearer_secret, is_administrator
from agents.background.models import SILENCE_MEANS_GONE
from agents.models import Agent, Token
from agents.monitoring.models import Alert, Delivery
from agents.runs.models import Run
from agents.sealing.status import Status
from decisions.errors import ErrorKind
from decisions.models import CallTotal, Outcome
from decisions.spending import spent_today
from decisions.totals import Totals, add_up

MOST_PURPOSES = 50
# No purpose can have this name.
OTHER_PURPOSES = "(other)"
BUCKETS_MS = (10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000)
CLOSED = (Outcome.ANSWERED, Outcome.FAILED, Outcome.REFUSED)
RECENT, MOST_RECENT_CALLS = timedelta(hours=1), 500

# The index `call_by_kind` gives the latest calls of each kind, and the totals say which kinds there are.
RECENT_ANSWERS = """
    SELECT kind.agent_id, kind.purpose, sum(counted.answers), sum(counted.under)
    FROM (
        SELECT DISTINCT agent_id, purpose, requested_model, served_model FROM decisions_calltotal
        WHERE agent_id = ANY(%(agents)s) AND day >= %(day)s AND outcome = 'answered'
    ) AS kind,
    LATERAL (
        SELECT id FROM decisions_call
        WHERE (agent_id, purpose, outcome, requested_model, served_model)
            = (kind.agent_id, kind.purpose, 'answered', kind.requested_model, kind.served_model)
            AND created_at > %(since)s
        ORDER BY created_at DESC LIMIT %(most)s
    ) AS call,
    LATERAL (
        SELECT count(probability) AS answers, count(*) FILTER (WHERE probability < threshold) AS under
        FROM decisions_verdict WHERE call_id = call.id
    ) AS counted
    GROUP BY 1, 2 HAVING sum(counted.answers) > 0
"""


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    token = Token.find(bearer_secret(request), for_metrics=True)
    if token is None:
        detail = Token.why_refused(bearer_secret(request))
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
    if token.ask_only_id or not is_administrator(token.user):
        return JsonResponse({"detail": "This takes an administrator's token, or one limited to metrics."}, status=403)
    return HttpResponse(generate_latest(Scrape()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class Scrape(Collector):
    def __init__(self) -> None:
        self.closed = CallTotal.objects.filter(outcome__in=CLOSED)
        self.agents = Agent.objects.in_bulk()

    def collect(self) -> Iterator[Metric]:
        named = self._named_purposes()
        yield from self._calls(named)
        yield from self._answers(named)
        yield from self._caps()
        yield from _queue()
        yield from _sealing()
        yield from _alerts()

    def _named_purposes(self) -> dict[tuple[int, str], tuple[str, str]]:
        """Returns the labels for each agent's purposes. Only the first few keep their names, so none changes label."""
        labels, seen = {}, Counter[int]()
        in_order = CallTotal.objects.filter(agent__in=self.agents).values_list("agent", "purpose")
        for agent, purpose, _ in in_order.annotate(first=Min("pk")).order_by("first"):
            seen[agent] += 1
            name = purpose if seen[agent] <= MOST_PURPOSES else OTHER_PURPOSES
            labels[agent, purpose] = self.agents[agent].slug, name
        return labels

    def _calls(self, named: dict[tuple[int, str], tuple[str, str]]) -> Iterator[Metric]:
        # Series start at zero, since Prometheus cannot see the rise to a series' first value.
        calls = Counter({(*labels, outcome): 0 for labels in named.values() for outcome in CLOSED})
        errors = Counter({(agent, kind.value): 0 for agent, _ in named.values() for kind in ErrorKind})
        by_purpose, by_agent = defaultdict[tuple[str, ...], Totals](Totals), defaultdict[str, Totals](Totals)
        grouped = add_up(self.closed, "agent", "purpose", "outcome", "error_kind")
        for (agent_id, purpose, outcome, error_kind), totals in grouped.items():
            # A purpose whose first call came during this scrape waits for the next.
            if labels := named.get((agent_id, purpose)):
                calls[*labels, outcome] += totals.calls
                errors.update({(labels[0], error_kind): totals.calls} if error_kind else {})
                by_purpose[labels] += totals
                by_agent[labels[0]] += totals
        yield _counter("calls", "Calls that have closed.", "agent purpose outcome", calls)
        yield _counter("call_errors", "Calls that failed or were refused, by the cause.", "agent kind", errors)
        for name, meaning, attribute in (
            ("cost_dollars", "The known cost of calls.", "dollars"),
            ("unpriced_calls", "Calls whose cost is not known.", "unpriced"),
            ("input_tokens", "Input tokens, as providers counted them.", "tokens_in"),
            ("output_tokens", "Output tokens, as providers counted them.", "tokens_out"),
        ):
            sums = {labels: getattr(totals, attribute) or 0 for labels, totals in by_purpose.items()}
            yield _counter(name, meaning, "agent purpose", sums)
        latency = HistogramMetricFamily("meshsite_call_duration_seconds", "How long models took.", labels=["agent"])
        for agent, totals in sorted(by_agent.items()):
            buckets = [(str(bound / 1000), totals.timed_within(bound)) for bound in BUCKETS_MS]
            latency.add_metric([agent], [*buckets, ("+Inf", sum(totals.latencies))], totals.total_ms / 1000)
        yield latency

    def _answers(self, named: dict[tuple[int, str], tuple[str, str]]) -> Iterator[Metric]:
        since, answers, under = timezone.now() - RECENT, Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
        with connection.cursor() as cursor:
            given: dict[str, Any] = {"day": since.date(), "since": since, "most": MOST_RECENT_CALLS}
            cursor.execute(RECENT_ANSWERS, given | {"agents": list(self.agents)})
            for agent, purpose, in_all, unsure in cursor.fetchall():
                if labels := named.get((agent, purpose)):
                    answers[labels] += int(in_all)
                    under[labels] += int(unsure)
        shares = {labels: under[labels] / count for labels, count in answers.items()}
        yield _gauge("recent_answers", "The latest answers that were held to a threshold.", "agent purpose", answers)
        yield _gauge("under_threshold_ratio", "The share of those that fell under it.", "agent purpose", shares)

    def _caps(self) -> Iterator[Metric]:
        capped = [agent for agent in self.agents.values() if agent.daily_spend_cap is not None]
        caps = {(agent.slug,): agent.daily_spend_cap for agent in capped}
        spent = {(agent.slug,): spent_today(agent.pk) for agent in capped}
        yield _gauge("daily_cap_dollars", "The agent's daily spend cap.", "agent", caps)
        yield _gauge("daily_spent_dollars", "What counts against that cap today.", "agent", spent)


def _queue() -> Iterator[Metric]:
    due = ProcrastinateJob.objects.filter(status="todo").exclude(scheduled_at__gt=Now())
    jobs = {("waiting",): due.count(), ("running",): ProcrastinateJob.objects.filter(status="doing").count()}
    oldest = due.annotate(since=Greatest(Max("procrastinateevent__at"), "scheduled_at")).aggregate(at=Min("since"))
    runs = dict(Run.objects.filter(Run.UNFINISHED).values_list("status").annotate(Count("pk")))
    alive = ProcrastinateWorker.objects.filter(last_heartbeat__gt=Now() - SILENCE_MEANS_GONE).exists()
    yield _gauge("jobs", "Jobs in the workers' queue.", "state", jobs)
    yield _figure("queue_lag_seconds", "How long the oldest waiting job has waited.", _age(oldest["at"]))
    yield _gauge("runs", "Runs that have not ended.", "status", {(each,): runs.get(each, 0) for each in Run.ACTIVE})
    yield _figure("worker_up", "1 if any worker is alive.", alive)


def _sealing() -> Iterator[Metric]:
    status = Status()
    rows = {("new",): status.waiting, ("backlog",): status.backlog}
    yield _gauge("unsealed_rows", "Rows of the ledger that wait for a seal.", "lane", rows)
    yield _figure("sealing_lag_seconds", "The age of the oldest unsealed new row.", _age(status.waiting_since))
    if last := status.verification:
        yield _figure("verification_problems", "Problems that the last verification found.", last.problem_count)
        yield _figure("verification_timestamp_seconds", "When it ended.", last.finished_at.timestamp())


def _alerts() -> Iterator[Metric]:
    still_open = Counter(Alert.objects.filter(cleared_at=None).values_list("kind", flat=True))
    waiting = Delivery.objects.filter(status=Delivery.Progress.WAITING).count()
    yield _gauge("open_alerts", "Alerts that have not cleared.", "kind", {(k,): still_open[k] for k in Alert.Kind})
    yield _figure("waiting_deliveries", "Webhooks' deliveries that wait for an attempt.", waiting)


def _age(moment: datetime | None) -> float:
    return max(0, (timezone.now() - moment).total_seconds()) if moment else 0


def _figure(name: str, meaning: str, value: float) -> Metric:
    return _gauge(name, meaning, "", {(): value})


def _gauge(name: str, meaning: str, labels: str, samples: Mapping[Any, Any]) -> Metric:
    return _filled(GaugeMetricFamily(f"meshsite_{name}", meaning, labels=labels.split()), samples)


def _counter(name: str, meaning: str, labels: str, samples: Mapping[Any, Any]) -> Metric:
    return _filled(CounterMetricFamily(f"meshsite_{name}", meaning, labels=labels.split()), samples)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, samples: Mapping[Any, Any]) -> Metric:
    for labels, value in sorted(samples.items()):
        family.add_metric(list(map(str, labels)), float(value))
    return family
