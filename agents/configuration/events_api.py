"""The API route that lists the event log."""

from datetime import date, datetime
from typing import Any

from ninja import Field, Query, Router, Schema

from agents.access import agent_for
from agents.configuration.event_listing import EventSelection, events_on, records_of
from agents.web.api import TokenRequest
from agents.web.paging import MAX_PAGE_SIZE, PAGE_SIZE, position_at

router = Router(tags=["Event log"])


class EventFilters(Schema):
    limit: int = Field(PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)
    cursor: str = Field("", description="The `next_cursor` of the page before.")
    agent: str = Field("", description="An agent's slug.")
    action: str = Field("", description="Whole, such as `signed in`.")
    username: str = ""
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")


class EventOut(Schema):
    id: int
    created_at: datetime
    username: str = Field(description="Blank for a command on the server, and `(visitor)` for someone not signed in.")
    agent: str | None = Field(description="Its slug. Null for an event of the installation or of an account.")
    action: str
    detail: str = Field(description="For people to read. Its wording may change.")


class EventPage(Schema):
    items: list[EventOut]
    next_cursor: str | None


@router.get("/events", response=EventPage, summary="List events, newest first")
def list_events(request: TokenRequest, filters: Query[EventFilters]) -> dict[str, Any]:
    """An administrator gets every event, and anyone else those of their agents and their own account."""
    agent = agent_for(request.user, filters.agent) if filters.agent else None
    selection = EventSelection(request.user, agent, **filters.model_dump(exclude={"limit", "cursor", "agent"}))
    page = selection.page(older_than=position_at(filters.cursor), size=filters.limit)
    return {"items": records_of(events_on(page)), "next_cursor": page.older and page.older.cursor}
