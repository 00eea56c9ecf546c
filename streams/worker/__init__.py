"""The worker. A record goes from `member` through `owner` and `ledger` to a transaction."""
