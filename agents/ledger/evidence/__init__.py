"""Evidence bundles: part of the sealed ledger as a file, and the script with which an outsider checks it."""
