import re
from collections import Counter
from enum import EnumType
from typing import get_args

import pytest
from django.test import Client
from ninja import Schema

from meshsite.api import api
from tests.support.cast import ApiClient, signed_in

BAD_BODIES = [b"{", b"\xff\xfe\xfd", b"[]", b"null", b'{"\\ud800": 1}', b"[" * 100_000, b"[" * 500 + b"]" * 500]


def operations():
    for template, methods in api.get_openapi_schema()["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), template, operation


@pytest.mark.parametrize(
    ("body", "location"),
    [
        (b"name=Mesh", ["body"]),
        (b'{"name": "a\\u0000"}', ["body", "name"]),
        (b'{"name": "\\ud83d"}', ["body", "name"]),
        (b'{"daily_spend_cap": NaN}', ["body", "daily_spend_cap"]),
        (b'{"name": ' + b"[" * 99 + b"]" * 99 + b"}", ["body", "name"]),
    ],
)
def test_what_cannot_be_read_or_stored_is_a_422_that_says_where(administrator, body, location):
    refusal = ApiClient(administrator).patch("/api/agents/assistant", body)
    assert (refusal.status_code, refusal.json()["detail"][0]["loc"]) == (422, location)


def test_no_route_fails_on_a_bad_body_query_or_path(administrator, decision_model):
    client = ApiClient(administrator)
    for method, template, operation in operations():
        path = re.sub(r"{\w+}", "1", template.replace("{slug}", "assistant"))
        for body in BAD_BODIES if "requestBody" in operation else []:
            assert client.generic(method, path, body, "application/json").status_code < 500, (path, body[:9])
        query = "&".join(f"{parameter['name']}=%00" for parameter in operation.get("parameters", []))
        for address in (f"{path}?{query}", re.sub(r"{\w+}", "%00", template)):
            assert client.generic(method, address, "{}", "application/json").status_code < 500, address


def test_a_byte_order_mark_is_read_and_an_oversized_body_refused(administrator):
    client = ApiClient(administrator)
    assert client.patch("/api/agents/assistant", '{"name": "Zoë"}'.encode("utf-8-sig")).json()["name"] == "Zoë"
    assert client.patch("/api/agents/assistant", {"name": "n" * 3_000_000}).status_code == 413


def test_a_session_is_not_a_token(administrator):
    assert signed_in(administrator).get("/api/agents").status_code == 401


def test_the_docs_take_a_session_or_a_token(outsider):
    assert Client().get("/api/docs").url == "/sign-in/?next=/api/docs"
    assert Client(headers={"Authorization": "Bearer wrong"}).get("/api/openapi.json").status_code == 401
    assert "//" not in signed_in(outsider).get("/api/docs").text
    for client in (signed_in(outsider), ApiClient(outsider)):
        assert "422" in client.get("/api/openapi.json").json()["paths"]["/api/settings/decision"]["patch"]["responses"]


def test_no_two_schemas_share_a_name():
    """The OpenAPI document lists them by name, so one would silently stand for both."""

    def descendants(kind):
        return {found for child in kind.__subclasses__() for found in (child, *descendants(child))}

    def enums_in(annotation):
        return {annotation} if isinstance(annotation, EnumType) else set().union(*map(enums_in, get_args(annotation)))

    schemas = {each for each in descendants(Schema) if each.__module__.startswith("agents.")}
    enums = {enum for each in schemas for field in each.model_fields.values() for enum in enums_in(field.annotation)}
    assert [name for name, count in Counter(each.__name__ for each in schemas | enums).items() if count > 1] == []
