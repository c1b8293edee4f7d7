import re
import sys
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs" / "thinkers.md"


def test_the_references_example_passes_its_own_test(tmp_path, monkeypatch):
    example, its_test = re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)
    (tmp_path / "inbox.py").write_text(example)
    monkeypatch.syspath_prepend(tmp_path)
    exec(its_test, names := {})
    names["test_it_finds_the_threat"]()
    del sys.modules["inbox"]
