import asyncio
from contextlib import aclosing

from agents.runs.viewers import make_link
from meshsite.processes.webserver import LARGEST_SOCKET_MESSAGE_BYTES
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.benchmarks.wire import socket_messages


async def first_message(url):
    async with aclosing(socket_messages(url, {})) as socket:
        await anext(socket)
        return await anext(socket)


def test_a_socket_may_be_sent_more_than_it_may_send(site, agent, operator, decision_model, tmp_path):
    decision_model.judge = reads_on
    files = {f"{'minutes ' * 25}{n}.txt": b"The fee rises. Lunch was good." for n in range(40)}
    run = carried_out(new_run(agent, write(tmp_path, files)))
    url = f"{site.url}{make_link(run, by=operator)}live/0"
    assert len(asyncio.run(first_message(url))) > LARGEST_SOCKET_MESSAGE_BYTES
