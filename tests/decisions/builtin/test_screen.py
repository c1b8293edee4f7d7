import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
LOAD = """
import os, pathlib, sys
from decisions.builtin.screen import Screen
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
Screen(pathlib.Path(sys.argv[1]))
"""


def test_the_screen_starts_no_telemetry(small_model, tmp_path):
    """With it on, ONNX Runtime keeps a device's identifier and a queue of events in the user's cache."""
    subprocess.run([sys.executable, "-c", LOAD, small_model.screen], env={"HOME": str(tmp_path)}, cwd=ROOT, check=True)
    assert list(tmp_path.rglob("*")) == []
