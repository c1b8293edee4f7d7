"""Which model writes a turn, and with which tools."""

from agents.conversations import notes
from agents.conversations.models import Commitment
from agents.conversations.purposes import model_routing, tool_preselection
from agents.conversations.turns import writer
from agents.conversations.turns.loop import Loop
from agents.conversations.turns.tools import permitted_kits
from agents.conversations.work import Work
from agents.models import Mode
from decisions.database import in_db_thread


async def answer(work: Work) -> None:
    commitment = await in_db_thread(
        Commitment.objects.filter(messages=work.message).exclude(source=work.message).first
    )()
    # A bare "yes" needs whatever the task that it opens needs.
    turn = f"{work.message.text} (About: {commitment.text})" if commitment else work.message.text
    kits = permitted_kits(work.agent)
    withheld = await work.decide(tool_preselection.PURPOSE, {"message": turn, "kits": kits})
    model = await _model_for(work, turn)
    await _write(work, model, [kit for kit in kits if kit not in withheld], work.message.author)


async def follow_up(work: Work) -> None:
    if commitment := await in_db_thread(Commitment.objects.filter(messages=work.message).first)():
        await _write(work, writer.heartbeat_model(work.agent), permitted_kits(work.agent), commitment.person)


async def _model_for(work: Work, turn: str) -> str:
    mode = work.agent.model_selection
    simple = mode != Mode.OFF and await work.decide(
        model_routing.PURPOSE, {"message": turn}, shadow=mode == Mode.SHADOW
    )
    return writer.fast_model(work.agent) if simple else writer.primary_model(work.agent)


async def _write(work: Work, model: str, kits: list[str], person: str) -> None:
    if model:
        await Loop(work, model=model, kits=kits, person=person).run()
    else:
        work.note(notes.NO_WRITER, f"No reply was written: {work.agent.name} has no text model.")
