import re

import pytest

from tests.support.cast import signed_in

ACCOUNT = {"Settings", "Tokens", "Password"}
READING = {"Runs", "Folders", "Finders", "Decisions", "Conversations", "Ledger", "Review", "Playground"}
READING |= {"Models", "Thresholds", "Agents", "Event log"}
OFFERED = {
    "outsider": ACCOUNT,
    "member": ACCOUNT | {"Conversations"},
    "auditor": ACCOUNT | READING,
    "administrator": ACCOUNT | READING | {"People", "Alerts", "Webhooks", "Erasure"},
}


@pytest.mark.parametrize("role", OFFERED)
def test_each_person_is_offered_only_the_pages_that_they_may_open(role, request):
    client = signed_in(request.getfixturevalue(role))
    rows = "".join(re.findall(r"<nav.*?</nav>", client.get("/settings/password/").text, re.DOTALL))
    links = {label: url for url, label in re.findall(r'<a href="([^"]+)"[^>]*>([^<]+)', rows)}
    assert set(links) == OFFERED[role]
    assert {client.get(url, follow=True).status_code for url in links.values()} == {200}
