"""A run, its turns and its audience links. Their tables belong to the app `finders`, whose migrations made them."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.db.models.functions import Now
from django.dispatch import Signal
from django.urls import reverse
from django.utils import timezone

from agents.background.jobs import Job
from agents.background.models import SILENCE_MEANS_GONE, Resumable, WrongStatus
from agents.documents import estimate_tokens
from agents.live import announce
from agents.models import Agent
from agents.runs.kinds import KINDS, RunKind
from agents.thinker.artifacts import ArtifactType
from agents.thinker.goal import MAX_CONDITIONS, MAX_QUESTION_TOKENS, MAX_TURN_BUDGET, Goal
from decisions.askers import Cause
from decisions.errors import Reason
from decisions.models import Call, Outcome
from decisions.providers.failures import CAUSES

MAX_QUESTION_CHARACTERS = 500

# For an objective that is its own only condition; docs/figures.md has the measurement.
DEFAULT_THRESHOLD = 0.7
DEFAULT_FINISH_THRESHOLD = 0.9

EVERYTHING = 2**31 - 1

FROM_0_TO_1 = [MinValueValidator(0), MaxValueValidator(1)]

# Sent with `run` when one finishes, fails or is cancelled, in the transaction that saves this.
run_ended = Signal()


def validate_question(text: str) -> None:
    if len(text) > MAX_QUESTION_CHARACTERS or estimate_tokens(text) > MAX_QUESTION_TOKENS:
        raise ValidationError(
            f"Keep this to {MAX_QUESTION_TOKENS} tokens, about 50 plain words, so that the model has room for the "
            "statement. Several short conditions also work better than one long one."
        )


def validate_conditions(conditions: list[str]) -> None:
    if len(conditions) > MAX_CONDITIONS:
        raise ValidationError(f"A finder can have at most {MAX_CONDITIONS} conditions.")
    for condition in conditions:
        validate_question(condition)


def default_passes_per_call() -> int:
    passes: int = settings.PASSES_PER_CALL
    return passes


def reads_best_first(*, screen: bool, finish_threshold: float) -> bool:
    """Says whether a new run may stop when its finds dry up. At a finish threshold of 0, stopping is the model's."""
    return screen and finish_threshold > 0


class Search(models.Model):
    """What to look for. A run keeps its own copy, so that editing a finder rewrites no record."""

    objective = models.TextField(validators=[validate_question])
    topic = models.TextField(blank=True, validators=[validate_question])
    conditions = models.JSONField(default=list, blank=True, validators=[validate_conditions])
    columns = models.JSONField(default=list, blank=True)
    threshold = models.FloatField(default=DEFAULT_THRESHOLD, validators=FROM_0_TO_1)
    finish_threshold = models.FloatField(default=DEFAULT_FINISH_THRESHOLD, validators=FROM_0_TO_1)
    turn_budget = models.PositiveSmallIntegerField(
        default=100, validators=[MinValueValidator(1), MaxValueValidator(MAX_TURN_BUDGET)]
    )

    class Meta:
        abstract = True

    def search_fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in Search._meta.fields}

    def goal_for(self, answer_type: ArtifactType) -> Goal:
        fields: dict[str, Any] = self.search_fields() | {"conditions": tuple(self.conditions)}
        del fields["columns"]  # They lay out the answer, and play no part in finding it.
        return Goal(answer_type=answer_type, **fields)


class Run(Search, Resumable):
    """One search by one agent, with its status and its totals so far."""

    class EndedBy(models.TextChoices):
        FINISH = "finish", "The model chose to finish."
        EXHAUSTED = "exhausted", "Every file was read or refused."
        BUDGET = "budget", "The turn budget ran out."
        DRIED_UP = "dried_up", "It stopped when the finds dried up."
        FOUND = "found", "It stopped at its first good answer."
        CANCELLED = "cancelled", "It was cancelled."
        ERROR = "error", "An error stopped it."

    INTERRUPTED_TOO_OFTEN = "The same turn was interrupted {times} times. The server's log may say why."

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="runs")
    kind_name = models.CharField(default="finder")
    thinker = models.JSONField(null=True, blank=True, help_text="What pages need to know of an author's thinker.")
    input = models.TextField(blank=True, default="", help_text="The text that a thinker was started with.")
    source_file = models.TextField(blank=True, default="", help_text="The file with its code, which no worker has.")
    stop_at_first = models.BooleanField(default=False)
    finder = models.ForeignKey("finders.Finder", null=True, blank=True, on_delete=models.SET_NULL, related_name="runs")
    finder_name = models.CharField(blank=True, help_text="As it was when the run began.")
    finder_slug = models.CharField(blank=True, help_text="As it was when the run began.")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL)
    folder_name = models.CharField()
    folder = models.ForeignKey(
        "finders.SavedFolder", null=True, blank=True, on_delete=models.PROTECT, related_name="runs"
    )
    reuses = models.BooleanField(default=False, help_text="Whether it takes answers from its folder's earlier runs.")
    reused = models.PositiveIntegerField(default=0, help_text="How many judgements it has taken.")
    abridged = models.BooleanField(default=False, help_text="A file was deleted from it, so it cannot go on.")
    erased = models.BooleanField(default=False, db_default=False, help_text="It was abridged by an erasure.")
    pdf = models.BooleanField()
    floor = models.FloatField(default=0, help_text="The built-in model asks no more about what has fallen under this.")
    lesson = models.CharField(blank=True, help_text="The digest of the lesson that its finder had when it began.")
    passes_per_call = models.PositiveSmallIntegerField(default=default_passes_per_call)
    best_first = models.BooleanField(default=False, help_text="Whether it may stop when the finds dry up.")
    read_at_least = models.PositiveIntegerField(default=0, help_text="How many it must judge before it may stop so.")
    wait_for_rate_limit = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    ended_by = models.CharField(choices=EndedBy, blank=True)
    waiting_until = models.DateTimeField(null=True, blank=True, help_text="When its wait for a rate limit ends.")
    interruptions = models.PositiveSmallIntegerField(default=0, help_text="Since the last completed turn.")
    # Raised by every commit, and stamped on the rows it changes, so that a page can ask for what is new.
    revision = models.PositiveIntegerField(default=0)
    answer_revision = models.PositiveIntegerField(default=0)

    turn_count = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(default=0, help_text="Time at work, without waiting.")
    seconds_left = models.FloatField(null=True, blank=True)
    curve = models.JSONField(default=list, help_text="For each round read best first: its turn, judged and found.")
    finds_left = models.FloatField(null=True, blank=True, help_text="An estimate for what is unjudged.")
    builtin = models.BooleanField(default=False, help_text="Whether the built-in model answered.")
    served_model = models.CharField(blank=True)
    input_tokens = models.BigIntegerField(null=True, blank=True, default=0)
    passes = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=20, decimal_places=12, null=True, blank=True, default=0)

    class Meta:
        app_label = "finders"
        ordering = ["-id"]
        indexes = [
            models.Index(name="run_active", fields=["held_at"], condition=models.Q(status__in=["queued", "running"]))
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def playing_url(self) -> str:
        """The address that plays the run from its start, since a quick run can end before its page loads."""
        return f"{self.get_absolute_url()}#play"

    @property
    def title(self) -> str:
        """The name that its finder or thinker had when the run began or, with none, its objective."""
        return self.kind.name or self.objective

    @property
    def kind(self) -> RunKind["Run"]:
        """The run's tools and storage."""
        return KINDS[self.kind_name](self)

    @property
    def goal(self) -> Goal:
        kind = self.kind
        goal = replace(self.goal_for(kind.answer_type), offers_finish=kind.offers_finish)
        return replace(goal, floor=self.floor, lesson=self.lesson, stop_at_first=self.stop_at_first)

    @property
    def cause(self) -> Cause:
        return Cause("run", self.pk)

    @property
    def live_topic(self) -> str:
        return f"run.{self.pk}"

    @property
    def job(self) -> Job:
        return Job("finders.carry_out_run", {"run_id": self.pk})

    @classmethod
    def abandoned(cls) -> models.QuerySet[Self]:
        """Leaves out a run whose code is in a file, and one so new that a terminal may be about to carry it out."""
        return cls.available().filter(source_file="").exclude(epoch=0, created_at__gte=Now() - SILENCE_MEANS_GONE)

    @property
    def resume_command(self) -> str:
        """The command that goes on with a run whose code is in a file. It is blank for any other."""
        return self.source_file and shlex.join(["meshsite", "run", self.source_file, "--resume", str(self.pk)])

    @property
    def lost_its_terminal(self) -> bool:
        """Whether it is unfinished, its code is in a file, and no process has been carrying it out lately."""
        last_seen = self.held_at or self.created_at
        return bool(self.source_file) and self.active and last_seen < timezone.now() - SILENCE_MEANS_GONE

    @property
    def ending(self) -> str:
        """Why it ended, as a sentence. It is blank until then."""
        return self.ending_in_words(self.ended_by)

    def ending_in_words(self, ending: str) -> str:
        return ending and self.kind.endings.get(ending, self.EndedBy(ending).label)

    @property
    def failed_call(self) -> int | None:
        """The id of the run's last call, if a provider turned that down."""
        calls = Call.objects.filter(cause_kind=self.cause.kind, cause_id=self.pk).order_by("pk")
        last = calls.values_list("pk", "outcome", "response_sha256").last()
        return last[0] if last and last[1] == Outcome.FAILED and last[2] else None

    @property
    def stopped_by_rate_limit(self) -> bool:
        return CAUSES[Reason.RATE] in self.error

    @transaction.atomic
    def resume(self, *, wait_for_rate_limit: bool = False) -> None:
        """Queues a failed or cancelled run to go on, and from now on to wait out rate limits if it is told to."""
        if self.source_file and self.status in (self.Status.FAILED, self.Status.CANCELLED):
            raise WrongStatus(f"No worker has this run's code. Go on with it in a terminal: {self.resume_command}")
        super().resume()
        if wait_for_rate_limit:
            self.wait_for_rate_limit = True
            self.save(update_fields=["wait_for_rate_limit"])

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Moves the run to its next revision, and saves it and wakes its pages when the block ends."""
        self.revision += 1
        was_active = self.active
        yield
        self.save()
        if was_active and not self.active:
            run_ended.send(Run, run=self)
        announce(self.live_topic)

    @transaction.atomic
    def keep_reading(self, *, everything: bool = False) -> None:
        """Queues a run whose finds dried up to judge as many again, or all. Raises WrongStatus for any other."""
        self.refresh_from_db(from_queryset=Run.objects.select_for_update())
        if self.ended_by != self.EndedBy.DRIED_UP:
            raise WrongStatus(
                "The run is already reading." if self.active else "Only a run whose finds dried up can keep reading."
            )
        self.read_at_least = EVERYTHING if everything else 2 * self.curve[-1][1]
        self.save(update_fields=["read_at_least"])
        self._move_to(self.Status.QUEUED, allowed_from=(self.Status.FINISHED,), verb="continued")
        self.job.enqueue()

    def _move_to(self, status: str, *, allowed_from: tuple[str, ...], verb: str) -> None:
        with transaction.atomic():
            super()._move_to(status, allowed_from=allowed_from, verb=verb)
            if self.erased:
                raise WrongStatus("Text was erased from this run on request, so it cannot go on. Start a new run.")
            if self.abridged:
                raise WrongStatus("A file was deleted from this run, so it cannot go on. Run its folder again.")

    def add_usage(self, call: Call) -> None:
        """Adds a call's tokens and cost to the totals. A total that includes an unknown is unknown."""
        self.served_model = call.served_model or call.requested_model
        self.passes += call.passes or 0
        self.input_tokens = (
            None if self.input_tokens is None or call.input_tokens is None else self.input_tokens + call.input_tokens
        )
        self.cost = None if self.cost is None or call.cost is None else self.cost + call.cost

    def set_status(self, status: str, error: str = "") -> None:
        super().set_status(status, error)
        endings: dict[str, str] = {
            self.Status.FAILED: self.EndedBy.ERROR,
            self.Status.CANCELLED: self.EndedBy.CANCELLED,
        }
        self.ended_by, self.waiting_until = endings.get(status, ""), None


class Turn(models.Model):
    """One step of a run. It is saved when asked and again as it is answered; `record` is a `TurnRecord`."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="turns", db_index=False)
    number = models.PositiveIntegerField()
    done = models.BooleanField(default=False)
    record = models.JSONField()
    revision = models.PositiveIntegerField()

    class Meta:
        app_label = "finders"
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="turn_number_in_run", fields=["run", "number"])]

    def __str__(self) -> str:
        return f"Turn {self.number}"


class AudienceLink(models.Model):
    """Lets anyone who has it watch one run, or read its report. Only its hash is stored, and revoking deletes it."""

    class Opens(models.TextChoices):
        RUN = "run", "an audience link"
        REPORT = "report", "a report link"

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="links")
    name = models.CharField(max_length=80, blank=True, default="")
    digest = models.CharField(unique=True, editable=False)
    opens = models.CharField(choices=Opens, default=Opens.RUN)
    options = models.JSONField(default=dict, help_text="What its page shows, which its holder cannot change.")
    expires_at = models.DateTimeField(null=True, blank=True)
    created_by = models.CharField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        app_label = "finders"

    def __str__(self) -> str:
        return f"Link to {self.run}"

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()
