"""The files under deploy/, as far as they can be checked with no Docker engine and no cluster."""

import json
import os
import re
import subprocess
import tomllib

import kubernetes_validate
import pytest
import yaml

from mastery.cli.main import build_app
from support.prometheus import DEPLOY, program

ROOT = DEPLOY.parent
SECRETS = dict.fromkeys(["MASTERY_READ_TOKEN", "MASTERY_WRITE_TOKEN", "GRAFANA_PASSWORD"], "x" * 16)


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def run(name, *arguments, **options):
    return subprocess.run([program(name), *arguments], capture_output=True, text=True, **options)


def manifests():
    names = read("kubernetes/kustomization.yaml")["resources"]
    texts = [(DEPLOY / "kubernetes" / name).read_text() for name in names]
    return [document for text in texts for document in yaml.safe_load_all(text)]


def pods():
    specs = [each["spec"] for each in manifests() if each["kind"] in ("Deployment", "CronJob")]
    return [spec.get("jobTemplate", {"spec": spec})["spec"]["template"] for spec in specs]


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool_passes(command):
    done = run("promtool", *command.split(), cwd=DEPLOY / "prometheus")
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_tested_both_ways_and_has_a_runbook():
    rules = [rule for group in read("prometheus/alerts.yml")["groups"] for rule in group["rules"]]
    tests = read("prometheus/alerts_test.yml")["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    tested = {(check["alertname"], "exp_alerts" in check) for check in checks}
    assert tested == {(rule["alert"], fires) for rule in rules for fires in (False, True)}
    for rule in rules:
        page, anchor = rule["annotations"]["runbook"].split("#")
        assert anchor == rule["alert"].lower()
        assert f"### {rule['alert']}\n" in (ROOT / page).read_text()


def test_compose_accepts_its_file_and_insists_on_each_secret(tmp_path):
    (tmp_path / "empty").touch()
    # Debian's Compose is from before a file could name its project.
    text = (DEPLOY / "compose.yaml").read_text().replace("\nname: mastery\n", "\n")

    def check(secrets):
        environment = {"PATH": os.environ["PATH"], **secrets}
        options = ("--env-file", tmp_path / "empty", "--project-directory", DEPLOY, "-f", "-")
        return run("docker-compose", *options, "config", "-q", env=environment, input=text)

    assert (done := check(SECRETS)).returncode == 0, done.stderr
    for missing in SECRETS:
        assert "set it to" in check(SECRETS | {missing: ""}).stderr


def test_the_compose_services_fit_together():
    services = read("compose.yaml")["services"]
    [job] = read("prometheus/prometheus.yml")["scrape_configs"]
    [[name]] = [found["names"] for found in job["dns_sd_configs"]]
    assert services[name]["ports"][0].endswith(f":{job['dns_sd_configs'][0]['port']}")
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    for name in ("worker", "retrain"):
        assert f"//{services[name]['environment']['MASTERY_BROKER']}," in listeners
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        mounted = [volume.split(":")[0] for volume in service.get("volumes", [])]
        assert all((DEPLOY / folder).is_dir() for folder in mounted if folder.startswith("."))
    version = services["kafka"]["image"].split(":")[1]
    assert f"kafka_2.13:{version} " in (ROOT / "streams/local/jars.txt").read_text()


def test_the_manifests_meet_kubernetes_schemas():
    for manifest in manifests():
        kubernetes_validate.validate(manifest, "1.33", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(manifests()[0] | {"sepc": {}}, "1.33", strict=True)


def test_pods_get_no_service_links_and_services_find_the_workers():
    worker, job = pods()
    assert worker["spec"]["enableServiceLinks"] is job["spec"]["enableServiceLinks"] is False
    selectors = [each["spec"]["selector"] for each in manifests() if each["kind"] == "Service"]
    assert selectors == [worker["metadata"]["labels"]] * 2


def test_every_container_runs_a_command_that_parses():
    services = read("compose.yaml")["services"].values()
    commands = [service["command"] for service in services if "build" in service]
    commands += [pod["spec"]["containers"][0]["args"] for pod in pods()]
    commands += [json.loads(re.search("^CMD (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)[1])]
    parsed = [build_app().parse_args(command, exit_on_error=False)[0] for command in commands]
    assert [function.__name__ for function in parsed] == ["worker", "retrain"] * 2 + ["worker"]


def test_the_image_gets_every_package_and_is_not_root():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*settings["tool"]["setuptools"]["package-dir"].values(), "README.md"}
    assert needed <= set(
        re.findall("^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M)
    )
    assert int(re.findall("^USER (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)[-1]) > 0
