"""A real Prometheus on the deployment's own rules, with its minutes and hours made seconds."""

import json
import os
import shutil
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import yaml

from mastery.streams.local.ports import free_port
from mastery.streams.local.processes import TetheredProcess
from support.waiting import wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"


def program(name):
    """Return a program's path. Without it the test skips, except in CI."""
    if not (path := shutil.which(name)):
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)(f"{name} is not installed")
    return path


class Prometheus:
    """Only the intervals and each alert's `for` are shortened. No expression is changed."""

    def __init__(self, folder, workers):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        # Out of step, or a scrape may land between the rules of every evaluation. `increase` then
        # stretches a score's two sums differently, which matters over seconds, but not hours.
        config["global"] = {"scrape_interval": "1130ms", "evaluation_interval": "1s"}
        [job] = config["scrape_configs"]
        del job["dns_sd_configs"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{worker.port}" for worker in workers]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        for name in config["rule_files"]:
            rules = yaml.safe_load((DEPLOY / "prometheus" / name).read_text())
            for group in rules["groups"]:
                group["interval"] = "1s"
                group["rules"] = [r | {"for": "1s"} if "for" in r else r for r in group["rules"]]
            (folder / name).write_text(yaml.safe_dump(rules))
        self._address = f"127.0.0.1:{free_port()}"
        command = [
            program("prometheus"),
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'series'}",
            f"--web.listen-address={self._address}",
        ]
        self.process = TetheredProcess(command, folder / "prometheus.log")

    def __enter__(self):
        wait_for(lambda: "ready to receive" in self.process.output(), "Prometheus to start")
        return self

    def __exit__(self, *_):
        self.process.kill()

    def get(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=20) as response:
            return json.load(response)["data"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]

    def value(self, query):
        """Return the one value of a query, or 0 while it has none."""
        [value] = self.values(query) or [0]
        return value

    def firing(self):
        """Return each alert that is firing, with its course if it has one."""
        labels = [a["labels"] for a in self.get("alerts")["alerts"] if a["state"] == "firing"]
        return {(each["alertname"], each.get("course")) for each in labels}
