"""The files in deploy/ are valid and agree with the server's settings. Nothing here starts a cluster."""

import json
import os

import kubernetes_validate
import pytest
import yaml

from basisfit.http.settings import Settings, unknown_variables
from checks.serving import ROOT, run

MANIFESTS = {
    manifest["kind"]: manifest
    for file in (ROOT / "deploy/kubernetes").glob("*.yaml")
    for manifest in yaml.safe_load_all(file.read_text())
}


def settings_from(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value or "a key")
    assert unknown_variables() == []
    return Settings()


@pytest.mark.parametrize("kind", ["Deployment", "Service", "HorizontalPodAutoscaler", "PodDisruptionBudget"])
def test_manifest_follows_the_kubernetes_schema(kind):
    assert kubernetes_validate.validate(MANIFESTS[kind], kubernetes_validate.latest_version(), strict=True)


def test_the_pod_has_the_memory_and_time_that_its_settings_need(monkeypatch):
    template = MANIFESTS["Deployment"]["spec"]["template"]
    (container,) = template["spec"]["containers"]
    settings = settings_from({entry["name"]: entry.get("value") for entry in container["env"]}, monkeypatch)

    assert int(container["resources"]["limits"]["memory"].removesuffix("Gi")) * 2**30 > settings.max_memory_bytes
    assert template["spec"]["terminationGracePeriodSeconds"] > settings.drain_seconds + settings.finish_seconds
    assert MANIFESTS["Service"]["spec"]["selector"] == template["metadata"]["labels"]


def test_compose_reads_its_file_and_leaves_an_unset_key_unset(monkeypatch):
    command = ["docker-compose", "--file", ROOT / "deploy/compose.yaml", "config", "--format", "json"]
    service = json.loads(run(*command, env={"PATH": os.environ["PATH"]}))["services"]["basisfit"]

    assert service["environment"]["BASISFIT_API_KEY"] is None
    assert int(service["mem_limit"]) > settings_from(service["environment"], monkeypatch).max_memory_bytes
