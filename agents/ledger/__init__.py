"""Reading the ledger: its admin pages, API routes, exports and usage totals."""
