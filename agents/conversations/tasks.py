from procrastinate.contrib.django import app

from agents.conversations import heartbeat, queue, runs
from agents.models import Agent
from decisions.database import in_db_thread


@app.periodic(cron="* * * * * */3")
@app.task(name="conversations.look_in", queue="maintenance")
async def look_in(timestamp: int) -> None:
    await in_db_thread(queue.requeue_neglected)()
    await in_db_thread(runs.notice_changes)()


@app.periodic(cron="* * * * *")
@app.task(name="conversations.heartbeat", queue="maintenance")
async def beat(timestamp: int) -> None:
    await in_db_thread(heartbeat.beat)(Agent.objects.all())
