"""Teach's job. Queued jobs are stored under this name, so the name stays."""

from procrastinate.contrib.django import app

from agents.background.lease import carry_out
from agents.review.lessons.models import Teaching
from agents.review.lessons.work import teach_from_examples


@app.task(name="lessons.teach", queue="lessons")
async def teach(teaching_id: int) -> None:
    await carry_out(Teaching, teaching_id, teach_from_examples)
