"""`python -m mastery.cli`, with which one command starts another."""

from mastery.cli.main import main

main()
