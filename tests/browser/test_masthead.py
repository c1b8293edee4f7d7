from playwright.sync_api import expect

from tests.support.browser import sign_in

OFF_THE_EDGE = """links => links
    .filter(link => link.checkVisibility() && !link.inert)
    .filter(link => {
        const box = link.getBoundingClientRect(), row = link.parentElement.getBoundingClientRect();
        return box.right > Math.min(row.right, innerWidth) + 1 || box.bottom > row.bottom + 1;
    })
    .map(link => link.textContent)"""
FOUR_MORE = """rows => rows.forEach(row => ["Decisions", "Lessons", "Thinkers", "Operations"].forEach(
    label => row.append(Object.assign(document.createElement("a"), {href: "/", textContent: label}))))"""


def test_every_page_is_within_reach_at_any_width_and_with_four_more_pages(page, administrator):
    sign_in(page, administrator)
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/conversations/", "/review/consent/labels/", "/settings/tokens/"):
        page.goto(path)
        assert page.locator(".tabs a").evaluate_all(OFF_THE_EDGE) == [], path

    page.locator(".masthead nav").evaluate_all(FOUR_MORE)
    for width in (1920, 1024, 700, 320):
        page.set_viewport_size({"width": width, "height": 800})
        page.get_by_role("button", name="Menu").click()
        expect(page.locator("#menu").get_by_role("link", name="Operations")).to_be_in_viewport(ratio=1)
        assert page.locator(".tabs a").evaluate_all(OFF_THE_EDGE) == [], width
        assert page.locator(".masthead").bounding_box()["height"] < 56
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.keyboard.press("Escape")

    page.get_by_role("button", name="Menu").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
