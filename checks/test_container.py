"""Builds the Dockerfile without a Docker engine or a registry, and runs the image on a read-only root. Needs root."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from checks.serving import ROOT, assert_fits, free_port, listening, run

CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")

# What `docker run --read-only --tmpfs /tmp` does, which buildah has no option for. The mounts end with the process.
READ_ONLY_RUN = """
root=$1 user=$2; shift 2
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount -t tmpfs tmpfs "$root/tmp"
mount -t proc proc "$root/proc"
exec chroot --userspec="$user" --groups= "$root" "$@"
"""


def make_base(folder):
    """Debian with Python, from the mirror that this machine's apt uses, and trusting what this machine trusts."""
    listed = run("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)", "Label: Debian")
    release, mirror = min(listed.splitlines(), key=len).split()
    run("debootstrap", "--variant=minbase", "--include=python3,python3-venv,ca-certificates", release, folder, mirror)
    shutil.copy(CERTIFICATES, folder / CERTIFICATES.relative_to("/"))
    (folder / "etc/pip.conf").write_text(f"[global]\ncert = {CERTIFICATES}\n")
    shutil.rmtree(folder / "var/cache/apt")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The root folder of a container made from the image, and the image's configuration."""
    folder = tmp_path_factory.mktemp("image")

    def buildah(*words):
        storage = ["--storage-driver", "vfs", "--root", folder / "storage", "--runroot", folder / "state"]
        return run("buildah", *storage, *words).strip()

    base = buildah("from", "scratch")
    make_base(Path(buildah("mount", base)))
    buildah("commit", "--rm", base, "base")
    options = ["--isolation", "chroot", "--format", "docker", "--pull-never"]
    buildah("build", *options, "--build-arg", "BASE_IMAGE=localhost/base", "--tag", "basisfit", ROOT)
    configuration = json.loads(buildah("inspect", "--type", "image", "basisfit"))["Docker"]["config"]
    yield buildah("mount", buildah("from", "--pull-never", "basisfit")), configuration
    shutil.rmtree(folder)


def inside(image, *command):
    root, configuration = image
    confined = ["unshare", "--mount", "sh", "-ec", READ_ONLY_RUN, "sh", root, configuration["User"]]
    return [*confined, "env", "-i", *configuration["Env"], *command]


def test_it_runs_as_a_user_who_can_write_only_to_tmp(image):
    assert run(*inside(image, "id", "-u")).strip() == "10001"
    writable = inside(image, "find", "/", "-path", "/proc", "-prune", "-o", "-type", "d", "-writable", "-print")
    assert subprocess.run(writable, capture_output=True, text=True).stdout.split() == ["/tmp"]


def test_it_fits_without_compiling_passes_its_health_check_and_stops_cleanly(image):
    configuration, port = image[1], free_port()
    # On loopback and a free port, since the container shares this machine's network.
    moved = [
        [word.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)) for word in words]
        for words in (configuration["Entrypoint"] + configuration["Cmd"], configuration["Healthcheck"]["Test"][1:])
    ]
    with listening(inside(image, "NUMBA_DEBUG_CACHE=1", "PYTHONUNBUFFERED=1", *moved[0]), port) as server:
        assert_fits(server)
        run(*inside(image, *moved[1]))
        server.process.terminate()
        server.process.wait(60)
        log = server.log.read_text()
    assert "data loaded from" in log
    assert "data saved to" not in log
    assert "Application shutdown complete" in log
    assert subprocess.run(inside(image, *moved[1]), capture_output=True).returncode == 1
