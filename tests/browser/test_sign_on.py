"""Signing in through a real OpenID Connect server, in a browser that enforces the Content-Security-Policy."""

from contextlib import closing

from playwright.sync_api import expect

from tests.support.browser import installation_on_test_database
from tests.support.identity_provider import IdentityProvider
from tests.support.installation import free_port


def test_a_person_signs_in_at_the_provider_and_lands_on_the_page_they_wanted(page):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    # To the browser, localhost is another site, so the session's cookie has to survive a real crossing.
    with closing(IdentityProvider(host="localhost")) as idp:
        variables = idp.register(url) | {"MESHSITE_PASSWORDS": "off", "MESHSITE_OIDC_NAME": "Acme"}
        with installation_on_test_database(**variables) as installation:
            installation.web(port=port)
            page.route("https://**", lambda route: route.abort())  # The provider's page names a style sheet.

            def sign_on(*groups):
                idp.knows("s-1", preferred_username="grace", groups=groups)
                page.get_by_role("link", name="Continue with Acme").click()
                page.get_by_placeholder("sub").fill("s-1")
                page.get_by_role("button", name="Authorize").click()

            page.goto(f"{url}/settings/people/")
            expect(page.get_by_label("Password")).to_have_count(0)
            sign_on("sales")
            expect(page.get_by_role("alert")).to_contain_text("None of your groups gives you a role")
            page.get_by_role("link", name="Try again").click()
            sign_on("admins")
            expect(page).to_have_url(f"{url}/settings/people/")
            expect(page.get_by_role("row", name="grace")).to_contain_text("From their groups")

            page.get_by_role("button", name="Menu").click()
            page.get_by_role("button", name="Sign out").click()
            sign_on("staff")
            expect(page.get_by_role("heading", name="Welcome, grace")).to_be_visible()
            assert page.goto(f"{url}/settings/people/").status == 403
