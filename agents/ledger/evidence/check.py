"""
Checks a Meshsite evidence bundle against a key fingerprint that you got separately.

It needs Python 3.9 or later and the package `cryptography`. It only reads the files that you name.
It exits with 0 if the bundle holds, and otherwise with 1, after a line for each problem.
"""

from __future__ import annotations

import argparse
import base64
import hashlib
import hmac
import json
import re
import sys
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

NO_LIMITS = {"since": date.min, "until": date.max}
MARKS_AND_HARD_SPACES = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|\xc2?\xa0")


def cutoff_after(until: date) -> str:
    """Returns the time up to which seals are shown in full. The period's last calls end, and are sealed, after it."""
    return f"{until + timedelta(days=1)}T00:10" if until < date.max else "9999"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def keyed(key: str, text: str) -> str:
    return hmac.digest(key.encode(), text.encode(), "sha256").hex()


def signed(key: str, seal: dict[str, Any], signature: str) -> bool:
    message = f"meshsite-checkpoint {seal['number']} {seal['time']} {seal['digest']}"
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(bytes.fromhex(signature), message.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


def say(text: str) -> None:
    """Prints one line. Control characters are escaped, so that a forged bundle cannot write lines of its own."""
    print(text.encode("unicode_escape").decode())


class Check:
    """One pass over a bundle. A method named `on_TYPE` reads each line of that type."""

    def __init__(self, fingerprint: str, checkpoints: list[dict[str, Any]], partial: bool) -> None:
        self.fingerprint, self.checkpoints, self.partial = fingerprint, checkpoints, partial
        self.problems, self.trusted, self.ended = 0, False, False
        self.seal: dict[str, Any] = {"number": 0, "digest": "", "time": "", "key": "", "in_full": False}
        self.digests: dict[int, str] = {}  # Of the seals that a checkpoint names.
        self.wanted = {checkpoint["number"] for checkpoint in checkpoints}
        self.unshown: dict[str, str] = {}  # The current seal's lines that no row has matched: digest and mark.
        self.ids: dict[str, set[int]] = defaultdict(set)
        self.removed: set[int] = set()
        self.agents_seen: set[str] = set()
        self.counts = Counter[str]()

    def fail(self, text: str) -> None:
        self.problems += 1
        say(f"PROBLEM: {text}")

    def read(self, lines: Iterable[bytes]) -> None:
        for number, line in enumerate(lines, 1):
            try:
                item = json.loads(line)
                if self.ended or (number == 1) != (item["type"] == "bundle"):
                    raise ValueError
                getattr(self, f"on_{item['type']}")(item)
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
                return self.fail(f"line {number} is damaged, out of place, or in a format that this script lacks.")
        return self.conclude() if self.ended else self.fail("the bundle is cut short: it has no last line.")

    def on_bundle(self, item: dict[str, Any]) -> None:
        if item["format"] != 1:
            raise ValueError
        self.agents: dict[str, str | None] = dict(item["agents"])
        since, until = (date.fromisoformat(item[end] or str(day)) for end, day in NO_LIMITS.items())
        self.since, self.until, self.with_bodies = str(since), str(until), item["bodies"]
        self.cutoff, self.complete = cutoff_after(until), bool(self.agents) and all(self.agents.values())
        say(f"Agents: {', '.join(self.agents)}. Days: {item['since'] or 'the first'} to {item['until'] or 'the last'}.")
        if not (self.complete or self.partial):
            self.fail("the bundle is partial: it cannot show that nothing was left out. To accept that, add --partial.")

    def on_seal(self, item: dict[str, Any]) -> None:
        self.close_seal()
        before, seal = self.seal, json.loads(item["header"]) | {"digest": sha256(item["header"].encode())}
        name = f"seal {seal['number']}"
        if seal["format"] != 1 or not signed(seal["key"], seal, item["signature"]):
            self.fail(f"{name} was changed after it was signed.")
        if seal["number"] == before["number"] + 1:
            if seal["previous"] != before["digest"]:
                self.fail(f"{name} does not follow the seal before it: one of them was replaced.")
        # Seals from before the period may be skipped, but none after a row, which the chain must tie to the last seal.
        elif seal["time"] >= self.since or seal["number"] <= before["number"] or self.ids:
            self.fail(f"seals are missing between seal {before['number']} and {name}.")
        handed_over = seal["key"] == before["key"] or signed(before["key"], seal, item.get("handover", ""))
        self.trusted = sha256(seal["key"].encode()) == self.fingerprint or (self.trusted and handed_over)
        if seal["kind"] in ("restore", "restart"):
            say(f"Note: {name} records a {seal['kind']} at {seal['time']}. Seals may have been lost before it.")
        if seal["number"] in self.wanted:
            self.digests[seal["number"]] = seal["digest"]
        in_period = seal["time"] >= self.since and (before["time"] < self.cutoff or seal["kind"] == "backlog")
        seal["in_full"] = self.complete and in_period
        listed = item.get("list", "")
        if (listed or seal["in_full"]) and sha256(listed.encode()) != seal["digests"]:
            self.fail(f"the list of {name} was changed or left out.")
        self.seal, self.unshown = seal, dict(line.split() for line in listed.splitlines())

    def close_seal(self) -> None:
        for agent, key in self.agents.items() if self.seal["in_full"] else []:
            if left_out := sum(keyed(key or "", digest)[:16] == mark for digest, mark in self.unshown.items()):
                self.fail(f"seal {self.seal['number']} lists {left_out} more row(s) of {agent} than the bundle shows.")

    def on_row(self, item: dict[str, Any]) -> None:
        row, digest = json.loads(item["text"]), keyed(item["salt"], item["text"])
        name, mark = f"{row['record']} {row['id']}", self.unshown.pop(digest, None)
        if mark is None:
            return self.fail(f"{name} is not as seal {self.seal['number']} lists it: it was changed or made up.")
        if row["id"] in self.ids[row["record"]]:
            self.fail(f"{name} was sealed more than once.")
        self.ids[row["record"]].add(row["id"])
        if "agent" in row:
            self.agents_seen.add(row["agent"])
            if self.complete and keyed(self.agents.get(row["agent"]) or "", digest)[:16] != mark:
                self.fail(f"{name} does not fit the agent key that the bundle gives for {row['agent']}.")
        return self.check_call(row, item.get("bodies")) if row["record"] == "call" else None

    def check_call(self, call: dict[str, Any], bodies: Any) -> None:
        in_period = self.since <= call["created_at"][:10] <= self.until
        self.counts["calls in the period"] += in_period
        self.counts["late"] += in_period and self.complete and not self.seal["in_full"]
        self.counts["backlog"] += in_period and self.seal["kind"] == "backlog"
        if bodies in (None, "removed"):
            if bodies:
                self.removed.add(call["id"])
            elif self.with_bodies and in_period and call["request_sha256"]:
                self.fail(f"call {call['id']} lacks its bodies, which were neither pruned nor erased.")
            return
        self.counts["calls with bodies"] += 1
        for side in ("request", "response"):
            given = (bodies[side] or {}).items()
            found = [sha256(body.encode() if form == "text" else base64.b64decode(body)) for form, body in given]
            if "".join(found) != call[f"{side}_sha256"]:
                self.fail(f"the {side} of call {call['id']} is not the one that was sealed.")

    def on_end(self, item: dict[str, Any]) -> None:
        self.close_seal()
        self.ended, self.counts["unsealed"] = True, int(item["unsealed_calls"])

    def conclude(self) -> None:
        last = self.seal
        if not self.trusted:
            signer = sha256(last["key"].encode())
            self.fail(f"the last seal is signed by key {signer}, which is not your key or one that it handed over to.")
        for checkpoint in self.checkpoints:
            number = checkpoint["number"]
            if number > last["number"]:
                self.fail(f"checkpoint {number} is past the last seal: seals were cut off, or the bundle is older.")
            elif self.digests.get(number) == checkpoint["digest"]:
                self.counts["checkpoints"] += 1
            elif number in self.digests or checkpoint["time"] >= self.since:
                self.fail(f"checkpoint {number} does not fit: the ledger was rewritten, or this is another ledger.")
        unrecorded = sorted(self.removed - self.ids["pruning"])
        counts, unseen = self.counts, sorted(self.agents.keys() - self.agents_seen)
        say(f"The last seal is number {last['number']}, of {last['time']}. Nothing later is covered.")
        say("Rows: " + (", ".join(f"{len(ids)} {kind}" for kind, ids in sorted(self.ids.items()) if ids) or "none"))
        for name in ("calls in the period", "calls with bodies", "checkpoints"):
            say(f"{name.capitalize()}: {counts[name]}")
        for applies, limit in [
            (not counts["checkpoints"], "No checkpoint was matched, so whoever has the key could have rewritten all."),
            (not self.complete, "The bundle is partial, so any row may have been left out."),
            (last["time"] < self.cutoff < "9999", "The chain ends before the period does."),
            (unseen, f"It shows no call or event of {', '.join(unseen)}, and cannot prove that there was none."),
            (counts["late"], f"{counts['late']} call(s) were sealed well after the period. Others may have been too."),
            (counts["backlog"], f"{counts['backlog']} call(s) are older than sealing, and proved only from its start."),
            (counts["unsealed"], f"It says that {counts['unsealed']} call(s) were left out as not yet sealed."),
            (
                unrecorded,
                f"No seal here records that the bodies of {len(unrecorded)} call(s) were removed: {unrecorded[:50]}",
            ),
        ]:
            if applies:
                say(f"Limit: {limit}")
        if not self.problems:
            say("Every row in the bundle is as it was sealed.")
            if self.complete and not (counts["late"] or unseen):
                say(f"Nothing is left out that was sealed for these agents in the period, up to {last['time']}.")


def checkpoint_lines(content: bytes) -> list[tuple[int, str]]:
    """Numbers the lines that are not blank. A checkpoint is ASCII, so one file may even mix UTF-8 and UTF-16."""
    text = MARKS_AND_HARD_SPACES.sub(b" ", content.replace(b"\0", b"")).decode("ascii", "replace")
    return [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]


def checkpoints_in(file: str) -> list[dict[str, Any]]:
    """Raises ValueError, with the cause, unless every line is a signed checkpoint."""
    checkpoints = []
    for position, line in checkpoint_lines(Path(file).read_bytes()):
        try:
            _, number, time, digest, key, signature = line.split()
            checkpoints.append({"number": int(number), "time": time, "digest": digest})
        except ValueError:
            raise ValueError(f"line {position} of {file} is not a checkpoint. Put each whole on one line.") from None
        if not signed(key, checkpoints[-1], signature):
            raise ValueError(f"line {position} of {file} has a signature that does not fit it. It is damaged.")
    if not checkpoints:
        raise ValueError(f"{file} holds no checkpoint.")
    return checkpoints


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", help="the zip file, or the ledger.jsonl from it")
    parser.add_argument("--fingerprint", required=True, type=str.lower, help="of the signing key: 64 hex digits")
    parser.add_argument("--checkpoint", metavar="FILE", help="checkpoints from before the bundle was made, one a line")
    parser.add_argument("--partial", action="store_true", help="accept a bundle that cannot show that it is complete")
    given = parser.parse_args(arguments)
    if len(given.fingerprint) != 64:
        parser.error("a fingerprint has 64 hex digits.")
    try:
        check = Check(given.fingerprint, checkpoints_in(given.checkpoint) if given.checkpoint else [], given.partial)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    try:
        file = Path(given.bundle) if given.bundle.endswith(".jsonl") else zipfile.Path(given.bundle, "ledger.jsonl")
        with file.open("rb") as lines:
            check.read(lines)
    except (OSError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        check.fail(f"the bundle cannot be read: {error}")
    if check.problems:
        say(f"The bundle does not hold: {check.problems} problem(s).")
    return 1 if check.problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
