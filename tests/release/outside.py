"""A running installation as it looks from outside: through HTTP and SQL."""

import csv
import io
import json
from html import unescape

import httpx
from psycopg.rows import dict_row

from tests.support.installation import PATIENCE_SECONDS


class Visitor(httpx.Client):
    """Sends its token to the API, and once it has signed in, its session to the pages."""

    def __init__(self, site, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=site.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)

    def sign_in(self, username, password):
        self.get("/sign-in/")
        return self.submit("/sign-in/", username=username, password=password).is_redirect

    def submit(self, path, **fields):
        response = self.post(path, data=fields, headers={"X-CSRFToken": self.cookies["csrftoken"]})
        assert not response.is_error, f"{path} gave {response.status_code}"
        return response

    def api(self, method, path, body=None, **options):
        response = self.request(method, f"/api{path}", json=body, **options)
        assert response.is_success, f"{path} gave {response.status_code}: {response.text}"
        return response.json() if response.content else None

    def data_at(self, path):
        """An API answer or an export as plain data. A spreadsheet becomes a list of rows, keyed by column."""
        response = self.get(path, follow_redirects=True).raise_for_status()
        name = path.partition("?")[0]
        if name.endswith(".csv"):
            return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))
        return list(map(json.loads, response.text.splitlines())) if name.endswith(".jsonl") else response.json()

    def problems_with(self, visit):
        """How a page differs from a recorded visit: its `path`, its `status`, and text that it `shows` or `hides`."""
        response = self.get(visit["path"], follow_redirects=True)
        text = unescape(response.text)
        problems = [f"gave {response.status_code}"] if response.status_code != visit["status"] else []
        problems += ["asked for a sign-in"] if response.url.path == "/sign-in/" != visit["path"] else []
        problems += [f"lacks {words!r}" for words in visit.get("shows", []) if words not in text]
        problems += [f"shows {words!r}" for words in visit.get("hides", []) if words in text]
        return [f"{visit['path']} {problem}" for problem in problems]

    def opens_socket(self, path):
        handshake = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
            "Origin": str(self.base_url).rstrip("/"),
        }
        with self.stream("GET", path, headers=handshake) as response:
            return response.status_code == httpx.codes.SWITCHING_PROTOCOLS


def sql(installation, statement, *values):
    with installation.connect() as connection, connection.cursor(row_factory=dict_row) as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def all_rows(installation):
    """Every table's rows. Each value is in PostgreSQL's own text form, so that no digit or byte is lost."""
    as_text = "SELECT (SELECT json_object_agg(key, value) FROM json_each_text(to_json(t))) FROM {} t"
    with installation.connect() as connection:
        connection.execute("SET timezone = 'UTC'")
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1").fetchall()
        return {table: [row for (row,) in connection.execute(as_text.format(table))] for (table,) in tables}


def is_at_rest(installation):
    """Whether no run, replay or message is waiting or under way."""
    return not sql(
        installation,
        """
        SELECT id FROM finders_run WHERE status IN ('queued', 'running')
        UNION ALL SELECT id FROM audit_replay WHERE status IN ('queued', 'running')
        UNION ALL SELECT id FROM conversations_message WHERE status = 'pending'
        """,
    )


def reading_of(installation, run_id):
    """What a run has made of each of its files, by name."""
    files = sql(
        installation,
        """
        SELECT f.name, f.state, d.text, (
            SELECT coalesce(json_agg(json_build_array(s.start, s."end", s.line, s.text) ORDER BY s.start), '[]')
            FROM finders_runstatement s WHERE s.file_id = f.id
        ) AS statements
        FROM finders_runfile f LEFT JOIN finders_rundocument d ON d.file_id = f.id WHERE f.run_id = %s ORDER BY f.number
        """,
        run_id,
    )
    return {file.pop("name"): file for file in files}


def differences(was, now, where):
    """Where `now` lacks something of `was`, or has another value for it. New fields are no difference."""
    if isinstance(was, dict) and isinstance(now, dict):
        for name, value in was.items():
            yield from differences(value, now[name], f"{where}.{name}") if name in now else [f"{where}.{name} is gone"]
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for position, pair in enumerate(zip(was, now, strict=True)):
            yield from differences(*pair, f"{where}[{position}]")
    elif was != now:
        yield f"{where} was {was!r:.200}, and is {now!r:.200}"


def lost_rows(was, now):
    """The rows of `was` that `now` does not hold with the same value in every column. It may hold more of both."""
    for table, rows in was.items():
        for row in rows:
            if not any(row.items() <= other.items() for other in now.get(table, [])):
                changes = (list(differences(row, other, table)) for other in now.get(table, []))
                nearest = min(changes, key=len, default=["the table is gone or empty"])
                yield f"{table} lost the row {row!r:.80}: {'; '.join(nearest)}"
