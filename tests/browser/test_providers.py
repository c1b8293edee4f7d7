"""An operator meets a small server, a rate limit and a refusal, and the pages lead through each."""

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.provider import REFUSE, Response


def judge(name, question, state):
    """Splits one file, refuses its second statement, and then finishes."""
    if name == "next":
        return next((move for move in ("finish", "split_statements") if move in question["criteria"]), None)
    return REFUSE if name == "s2_1" else None


def test_from_a_failed_connection_test_to_a_finished_run(page, worker, administrator, provider, servers):
    servers.ollama()
    sign_in(page, administrator)
    page.goto("/settings/models/")
    page.get_by_role("radio", name="Self-hosted").check()
    page.get_by_label("Server URL").fill(provider.url)
    page.get_by_label("Self-hosted model").fill("llama3.2")
    page.get_by_label("Deadline in seconds").fill("60")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Test saved connection").click()
    expect(page.locator("#test-result")).to_contain_text("a context of about 2,048 tokens")

    page.get_by_label("Kind of server").select_option("ollama")
    expect(page.locator("#routes")).to_contain_text("2,050 tokens")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Test saved connection").click()
    expect(page.locator("#test-result")).to_contain_text("Connected.")

    provider.judge = judge
    provider.on_request = lambda request: Response({"error": "Slow down."}, 429, {"Retry-After": "3"})
    page.goto("/runs/new/")
    page.get_by_label("The demo").check()
    page.get_by_role("button", name="Start the run").click()
    page.get_by_role("link", name="Its result page offers to wait").click()
    page.get_by_role("button", name="Resume, and wait out rate limits").click()
    expect(page.locator("#summary")).to_contain_text("The run goes on with a new call at")
    provider.on_request = lambda request: None
    expect(page.locator("#summary")).to_contain_text("The model refused to judge 1 statement")
    page.get_by_role("link", name="Result", exact=True).click()
    expect(page.locator("#unjudged")).to_contain_text("The model refused to answer")
