"""The pages for teachers, and the figures behind them, which the HTTP API serves too."""
