"""Where the record of each release is kept."""

import gzip
import json
from pathlib import Path

FORMATS = Path(__file__).parent / "formats"
RELEASES = sorted(FORMATS.glob("[0-9]*"), key=lambda folder: int(folder.name))


def read(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


def write(release, name, value):
    text = json.dumps(value, indent=1, ensure_ascii=False)
    (release / f"{name}.json").write_text(f"{text}\n", encoding="utf-8")


def read_rows(release):
    return json.loads(gzip.decompress((release / "rows.json.gz").read_bytes()))


def write_rows(release, rows):
    (release / "rows.json.gz").write_bytes(gzip.compress(json.dumps(rows).encode(), mtime=0))
