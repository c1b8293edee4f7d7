"""The gateway: each agent as a System One server, whose calls take the agent's route and go onto its ledger."""
