"""schemathesis against our own OpenAPI document, through a real web process."""

import json
from contextlib import closing

import pytest
import schemathesis
from django.db import connection
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.errors import UnsupportedSchema

from agents.models import Agent, Token
from agents.named.teaching import teachable_of
from decisions.models import DecisionSettings
from meshsite.api import api
from tests.agents.erasure.matches import a_search
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.agents.monitoring.rows import with_monitoring
from tests.agents.named.examples import with_examples
from tests.support.database import restore, snapshot
from tests.support.lessons import make_teaching
from tests.support.named import make_decision
from tests.support.provider import Provider

EXAMPLES = 30
schema = schemathesis.openapi.from_dict(json.loads(json.dumps(api.get_openapi_schema())))
OPERATIONS = {result.ok().label: result.ok() for result in schema.get_all_operations()}


@pytest.fixture(scope="module")
def made_once(migrated, django_db_blocker, tmp_path_factory):
    """Returns the path parameters, and the SQL that brings back the rows that they name."""
    with django_db_blocker.unblock(), closing(Provider()) as provider:
        try:
            provider.become_the_source()
            provider.judge = reads_on
            agent = Agent.objects.get(slug="price-change-finder")
            return path_parameters(agent, tmp_path_factory.mktemp("papers")), snapshot("fuzzing")
        finally:
            restore(migrated)
            connection.close()


@pytest.fixture
def existing(made_once, db, provider):
    parameters, restoring = made_once
    restore(restoring)
    DecisionSettings.objects.update(self_hosted_url=provider.url)
    return parameters


def path_parameters(agent, tmp_path):
    """Makes something for each path parameter to name, so that a request gets past its 404."""
    run = carried_out(new_run(agent, write(tmp_path)))
    chat = agent.conversations.create(kind="direct")
    message = chat.messages.create(kind="said", author="Ann", text="Hello")
    ids = with_examples(make_decision(agent), "Hello")
    watched = with_monitoring(agent)
    return {
        "/alerts/": {"id": watched["alert"]},
        "/webhooks/": {"id": watched["webhook"]},
        "/deliveries/": {"delivery_id": watched["delivery"]},
        "/decisions/": {"name": "tickets"},
        "/examples/{id}": {"id": ids["example"]},
        "/measurements/{id}": {"id": ids["measurement"]},
        "/lessons/{id}": {"id": make_teaching(teachable_of(agent.decisions.get())).pk},
        "/erasures/": {"id": a_search(message).pk},
        "/finders/": {"slug": "actions"},
        "/agents/": {"slug": agent.slug},
        "/runs/": {"run_id": run.pk},
        "/links/{link_id}": {"link_id": run.links.create(opens="report").pk},
        "/decision-calls/": {"id": run.statements.first().verdict.call_id},
        "/conversations/": {"id": chat.pk},
        "/messages/": {"message_id": message.pk},
    }


@st.composite
def cases(draw, operation):
    try:
        return draw(operation.as_strategy(generation_mode=draw(st.sampled_from(GenerationMode))))
    except UnsupportedSchema:
        # schemathesis now and then picks a way to break a map of questions that it cannot generate.
        reject()


def keep_on_loopback(body, url):
    """Saving a provider's URL makes the site ask it for its models."""
    for name, value in body.items() if isinstance(body, dict) else []:
        if name.endswith("url") and value:
            body[name] = f"{url}/{value}"


@pytest.mark.parametrize("label", OPERATIONS)
def test_no_request_gets_a_server_error(label, site, existing, provider, administrator):
    operation, headers = OPERATIONS[label], {"Authorization": f"Bearer {Token.issue(administrator, name='fuzzing')}"}
    real = {name: value for part, names in existing.items() if part in operation.path for name, value in names.items()}
    statuses = set()

    @settings(
        max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(cases(operation), st.booleans())
    def ask(case, made_up_path):
        case.path_parameters |= {} if made_up_path else real
        if operation.path.endswith("/documents") and not (made_up_path or statuses - {404}):
            case.query = {"file": "notes.txt"}  # No made-up name would be a file's.
        keep_on_loopback(case.body, provider.url)
        response = case.call_and_validate(base_url=site.url, headers=headers, checks=[not_a_server_error])
        statuses.add(response.status_code)

    ask()
    assert statuses - {401, 403, 404}
