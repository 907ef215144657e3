"""The files in deploy/, by their own tools' validators. No container is built or run."""

import json
import re
import subprocess
import textwrap

from testbed.process import ROOT, environment
from testbed.proxy import BINARY

DEPLOY = ROOT / "deploy"


def passes(*command, **options):
    run = subprocess.run(command, capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout + run.stderr


def tool(name):
    return environment("operations") / "bin" / name


def check_config(text, certificate, folder):
    text = re.sub(r'cert_file = ".*"', f'cert_file = "{certificate.chain}"', text)
    (folder / "seam.toml").write_text(re.sub(r'(key|password)_file = ".*"', rf'\1_file = "{certificate.key}"', text))
    passes(BINARY, "serve", "--check", "--config", folder / "seam.toml", env={"SEAM_PASSWORD": "x"})


def test_the_annotated_configuration_with_and_without_its_examples(certificate, tmp_path):
    text = (DEPLOY / "seam.toml").read_text()
    for variant in (text, re.sub(r"(?m)^#: ", "", text)):
        check_config(variant, certificate, tmp_path)


def test_the_systemd_unit(tmp_path):
    (tmp_path / "seam.service").write_text((DEPLOY / "seam.service").read_text().replace("/usr/local/bin/seam", BINARY))
    assert "seam.service" not in passes("systemd-analyze", "verify", tmp_path / "seam.service")


def test_the_compose_file():
    services = json.loads(passes(tool("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format", "json"))[
        "services"
    ]
    assert (ROOT / services["seam"]["build"]["dockerfile"]).exists()
    passes(BINARY, *services["seam"]["command"], "--check")


def test_the_kubernetes_manifests(certificate, tmp_path):
    assert passes(tool("kubernetes-validate"), "--strict", DEPLOY / "kubernetes.yaml").count("passed") == 4
    config = re.search(r"seam.toml: \|\n(.*?)---", (DEPLOY / "kubernetes.yaml").read_text(), re.DOTALL)[1]
    check_config(textwrap.dedent(config), certificate, tmp_path)


def test_the_alerts_and_the_manual_name_the_metrics_that_there_are(start_seam):
    assert "8 rules found" in passes(tool("promtool"), "check", "rules", DEPLOY / "alerts.yaml")
    served = set(re.findall(r"# TYPE (\w+)", start_seam(1, admin=True).get("/metrics")[1]))
    used = {name.removesuffix("_bucket") for name in re.findall(r"seam_\w+", (DEPLOY / "alerts.yaml").read_text())}
    assert used <= served <= set(re.findall(r"`(seam_\w+)", (ROOT / "docs" / "operations.md").read_text()))
