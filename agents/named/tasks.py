"""The jobs of named decisions. Queued jobs are stored under these names, so the names stay."""

from procrastinate.contrib.django import app

from agents.named.measuring.runner import carry_out_measurement

app.task(name="named.measure", queue="measurements")(carry_out_measurement)
