"""The worker's task for runs."""

from procrastinate.contrib.django import app

from agents.finders.turns import carry_out_run

app.task(name="finders.carry_out_run", queue="runs")(carry_out_run)
