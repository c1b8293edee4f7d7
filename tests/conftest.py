import gc

pytest_plugins = [
    "tests.support.database",
    "tests.support.cast",
    "tests.support.provider",
    "tests.support.builtin",
    "tests.support.browser",
    "tests.support.lessons",
    "tests.support.reading",
    "tests.support.servers",
]
# These hold the longest files. One that began last would keep a single worker busy while the others had finished.
FIRST_FOLDERS = ["meshsite", "faults", "browser", "release", "decisions"]

# At Python's 700, an eighth of the tests' time goes to looking for garbage.
gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    places = {f"tests/{folder}": place for place, folder in enumerate(FIRST_FOLDERS)}
    items.sort(key=lambda item: places.get("/".join(item.nodeid.split("/")[:2]), len(places)))
