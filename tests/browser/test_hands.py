"""The guards that every page shares, tried with double clicks, reloads, Back and a bad network."""

import threading

from django.contrib.auth.models import User
from playwright.sync_api import expect

from agents.models import Agent, Membership, Token
from tests.support.browser import sign_in


def test_a_form_acts_once_however_it_is_pressed_and_anew_after_back(page, administrator):
    sign_in(page, administrator)
    page.goto("/settings/people/")
    page.get_by_label("Username").fill("ivy")
    page.get_by_role("button", name="Make a one-time link").dblclick()
    link = page.locator("#secret").inner_text()
    page.reload()
    expect(page.locator("#secret")).to_have_text(link)
    assert User.objects.filter(username="ivy").count() == 1
    assert page.request.get(link).ok

    page.goto("/settings/tokens/")
    page.get_by_label("What it is for").fill("Laptop")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    first = page.locator("#secret").inner_text()
    page.reload()
    expect(page.locator("#secret")).to_have_text(first)
    assert Token.objects.count() == 1

    page.go_back()
    page.get_by_label("What it is for").fill("Laptop")
    page.get_by_role("button", name="Create token").click()
    assert page.locator("#secret").inner_text() != first
    assert Token.objects.count() == 2


def test_a_lost_reply_and_a_second_press_are_paid_for_once(page, administrator, decision_model):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    sign_in(page, administrator)
    page.goto("/settings/models/")
    button, result = page.get_by_role("button", name="Test saved connection"), page.locator("#test-result")
    page.route("**/test/", lose_the_reply, times=1)
    button.click()
    expect(page.locator("#connection")).to_contain_text("safe to send that again")
    button.click()
    expect(result).to_contain_text("Connected.")
    expect(page.locator("#connection")).to_be_hidden()
    # One test is a short question and a large one.
    assert len(decision_model.posts) == 2

    page.get_by_label("Server URL").press_sequentially("/")
    expect(result).to_be_empty()
    # As on a page that does not disable its button meanwhile.
    button.evaluate("button => button.removeAttribute('hx-disabled-elt')")
    pressed = threading.Event()
    decision_model.on_request = lambda request: pressed.wait(60) and None
    sent = []
    page.on("request", lambda request: request.url.endswith("/test/") and sent.append(request))
    button.press("Enter")
    button.press("Enter")
    pressed.set()
    expect(result).to_contain_text("Connected.")
    assert (len(sent), len(decision_model.posts)) == (1, 4)


def test_an_older_tab_keeps_later_changes_and_its_own_input(page, administrator, assistant):
    sign_in(page, administrator)
    page.goto("/settings/agents/assistant/")
    Agent.objects.filter(pk=assistant.pk).update(archived=True, name="Theirs")
    page.get_by_label("Name").fill("Mine")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Someone changed this to “Theirs”")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status").first).to_have_text("Saved.")
    assert Agent.objects.filter(name="Mine", archived=True).exists()


def test_a_live_page_reconnects_after_a_normal_close_and_empties_when_access_ends(
    page, operator, agent, decision_model
):
    page.add_init_script(
        "window.sockets = []; WebSocket = class extends WebSocket { constructor(url) { sockets.push(super(url)) } }"
    )
    sign_in(page, operator)
    page.get_by_role("button", name="Run the demo").dblclick()
    page.wait_for_function("() => sockets[0]?.readyState === WebSocket.OPEN")
    assert agent.runs.count() == 1
    page.evaluate("sockets[0].close(1000)")
    page.wait_for_function("() => sockets[1]?.readyState === WebSocket.OPEN")
    expect(page.locator("#connection")).to_be_hidden()

    Membership.objects.filter(agent=agent).delete()
    page.evaluate("sockets[1].close(1000)")
    expect(page).to_have_title("Not found · Meshsite")
