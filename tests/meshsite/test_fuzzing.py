"""schemathesis against our own OpenAPI document, through a real web process."""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.errors import UnsupportedSchema

from agents.models import Token
from agents.named.teaching import teachable_of
from meshsite.api import api
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.agents.named.examples import with_examples
from tests.support.lessons import make_teaching
from tests.support.named import make_decision

EXAMPLES = 30
schema = schemathesis.openapi.from_dict(json.loads(json.dumps(api.get_openapi_schema())))
OPERATIONS = {result.ok().label: result.ok() for result in schema.get_all_operations()}


@pytest.fixture
def existing(agent, decision_model, tmp_path, without_a_reading_process):
    """Path parameters that name something, so that a request gets past its 404."""
    decision_model.judge = reads_on
    run = carried_out(new_run(agent, write(tmp_path)))
    chat = agent.conversations.create(kind="direct")
    message = chat.messages.create(kind="said", author="Ann", text="Hello")
    decision_model.judge = lambda name, question, state: None
    ids = with_examples(make_decision(agent), "Hello")
    return {
        "/decisions/": {"name": "tickets"},
        "/examples/{id}": {"id": ids["example"]},
        "/measurements/{id}": {"id": ids["measurement"]},
        "/lessons/{id}": {"id": make_teaching(teachable_of(agent.decisions.get())).pk},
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
        if name.endswith("_url") and value:
            body[name] = f"{url}/{value}"


@pytest.mark.parametrize("label", OPERATIONS)
def test_no_request_gets_a_server_error(label, site, existing, decision_model, administrator):
    operation, headers = OPERATIONS[label], {"Authorization": f"Bearer {Token.issue(administrator, name='fuzzing')}"}
    real = {name: value for part, names in existing.items() if part in operation.path for name, value in names.items()}
    statuses = set()

    @settings(
        max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(cases(operation), st.booleans())
    def ask(case, made_up_path):
        case.path_parameters |= {} if made_up_path else real
        keep_on_loopback(case.body, decision_model.url)
        response = case.call_and_validate(base_url=site.url, headers=headers, checks=[not_a_server_error])
        statuses.add(response.status_code)

    ask()
    assert statuses - {401, 403, 404}
