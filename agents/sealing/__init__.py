"""Seals the ledger's rows in a signed chain, and verifies them against it. docs/sealing.md has the format."""
