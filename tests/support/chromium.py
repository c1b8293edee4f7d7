"""The machine's own Chromium, for the browser tests and the benchmarks."""

import os
import shutil

# The headless shell is the same engine without the windows, each of which takes a second to draw.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def program():
    found = filter(None, map(shutil.which, PROGRAMS))
    return os.environ.get("CHROMIUM") or next(found, None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=program(), args=QUIET)


def sign_in(page, username, password):
    page.goto("/sign-in/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("/")
