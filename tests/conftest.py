pytest_plugins = [
    "tests.support.database",
    "tests.support.cast",
    "tests.support.provider",
    "tests.support.builtin",
    "tests.support.browser",
    "tests.support.lessons",
    "tests.support.reading",
]
