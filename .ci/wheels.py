"""
Checks that a new checkout installs from wheels alone, on every system and Python in the README's table.

It locks first, as `uv run` does. Resolving for one platform with `--only-binary` would prove too little: that steps
back to an older release that has a wheel, whereas `uv run` takes the newest and tries to compile it.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
UV = os.environ.get("UV", "uv")
TABLE = re.compile(r"\| System \| Processor \| Python \|\n.*\n((?: *\|.*\n)+)")
ARCHITECTURES = {"x86-64": "x86_64", "Intel": "x86_64", "Arm64": "aarch64", "Apple silicon": "aarch64"}


def targets() -> Iterator[tuple[str, str, str]]:
    """Yields uv's name for a platform, the version of macOS if it is one, and a version of Python."""
    (table,) = TABLE.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    for row in table.splitlines():
        system, processors, pythons = (cell.strip() for cell in row.strip(" |").split("|"))
        (version,) = re.findall(r"([\d.]+) or later", system)
        kind, macos = {
            "Linux": (f"manylinux_{version.replace('.', '_')}", ""),
            "macOS": ("apple-darwin", f"{version}.0"),
        }[system.split()[0]]
        oldest, newest = map(int, re.findall(r"3\.(\d+)", pythons))
        for processor in processors.split(" or "):
            for minor in range(oldest, newest + 1):
                yield f"{ARCHITECTURES[processor]}-{kind}", macos, f"3.{minor}"


def check(folder: str, platform: str, macos: str, python: str) -> bool:
    install = [UV, "pip", "install", "--quiet", "--python", sys.executable, "--dry-run", "--target", "nowhere"]
    done = subprocess.run(
        [*install, "--no-build", "-r", "pylock.toml", "--python-platform", platform, "--python-version", python],
        cwd=folder,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos},
        capture_output=True,
        text=True,
    )
    sys.stdout.write(f"Python {python} on {platform} {macos}: {done.stderr.strip() if done.returncode else 'ok'}\n")
    return not done.returncode


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        # Away from the checkout, whose lock file may be older than what a new user gets.
        shutil.copy(ROOT / "pyproject.toml", folder)
        export = [UV, "export", "--quiet", "--python", sys.executable, "--no-emit-project", "-o", "pylock.toml"]
        subprocess.run(export, cwd=folder, check=True)
        checks = [threads.submit(check, folder, *target) for target in targets()]
        return all(each.result() for each in checks)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
