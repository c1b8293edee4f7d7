from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from decisions.models import BuiltinServer, DecisionSettings
from tests.support.browser import sign_in
from tests.support.provider import MODEL
from tests.support.text_providers import Ollama


def test_an_administrator_previews_saves_and_tests_a_source(page, administrator, provider):
    sign_in(page, administrator)
    page.get_by_role("link", name="Settings", exact=True).click()
    expect(page.get_by_label("Server URL")).to_be_hidden()
    page.get_by_role("radio", name="Self-hosted").check()
    page.get_by_label("Deadline in seconds").fill("60")
    page.get_by_label("Self-hosted key").fill("a-private-key")
    page.get_by_label("Server URL").fill(f" {provider.url}/v1/ ")
    page.get_by_label("Server URL").blur()
    expect(page.locator("#routes")).to_contain_text(MODEL)
    expect(page.locator("#routes")).to_contain_text("Preview, not saved")
    assert DecisionSettings.load().source == "builtin"

    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_label("Server URL")).to_have_value(provider.url)
    page.get_by_role("button", name="Test saved connection").click()
    expect(page.locator("#test-result")).to_contain_text("Connected.")
    assert [request.headers["Authorization"] for request in provider.posts] == ["Bearer a-private-key"] * 2
    assert "a-private-key" not in page.content()


def test_the_page_follows_the_built_in_model_until_it_is_ready(page, administrator):
    # Announced for the future, so that it stays current however slow the machine is.
    seen_at = timezone.now() + timedelta(hours=1)
    BuiltinServer.objects.create(url="http://127.0.0.1:9", state="failed", detail="No disk space.", seen_at=seen_at)
    sign_in(page, administrator)
    page.goto("/settings/")
    expect(page.locator("#role")).to_contain_text("No disk space.")
    expect(page.locator("#routes")).to_contain_text("No disk space.")
    BuiltinServer.objects.update(state="ready", detail="")
    expect(page.locator("#role")).to_contain_text("Ready")
    expect(page.locator("#routes")).not_to_contain_text("Problem")


def test_the_api_docs_draw_from_this_installation_alone(page, site, outsider):
    sign_in(page, outsider)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto("/api/docs")
    page.get_by_text("Change Decision Settings").click()
    expect(page.get_by_text("body_retention_days").first).to_be_visible()
    assert all(url.startswith((site.url, "data:")) for url in fetched)


def test_an_operator_tests_a_text_model_and_follows_the_advice(page, operator, provider):
    server = Ollama(provider)
    sign_in(page, operator)
    page.goto("/settings/agents/assistant/")
    test, result = page.get_by_role("button", name="Test", exact=True), page.locator("#test-result")
    expect(test).to_be_disabled()
    page.get_by_label("Provider URL").fill(server.url)
    page.get_by_label("Primary model").fill("plain")
    page.get_by_role("button", name="Save", exact=True).click()
    test.click()
    expect(result).to_contain_text("does not support tools")
    expect(result).to_contain_text("untick “Offer tools”")

    page.get_by_label("Offer tools").uncheck()
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()
    test.click()
    expect(result).to_contain_text("Nothing failed.")
