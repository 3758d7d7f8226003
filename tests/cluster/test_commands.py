"""`pared cluster`, on real processes."""

import json
import shutil

import pytest

from tests.processes import Cluster, pared, wait_until


def succeed(*arguments):
    result = pared(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def status(*at):
    return json.loads(succeed("cluster", "status", "--json", "--timeout", 30, *at))


def test_members_and_leaders_change(cluster):
    cluster.found("a")
    for name in "bc":
        cluster.start_joining(name)
    succeed("cluster", "change", "--learner", cluster.member("c"), *cluster.at)
    cluster.leader()
    assert "not a member" in succeed("cluster", "status", *cluster.at)
    succeed("cluster", "change", "--add", cluster.member("b"), *cluster.at)
    assert succeed("cluster", "transfer", "b", *cluster.at) == "b leads.\n"

    found = status("--at", cluster.addresses["c"])
    assert (found["voters"], found["learners"]) == (["a", "b"], ["c"])
    assert sorted(view["id"] for view in found["nodes"].values()) == ["a", "b", "c"]

    for refused in (["transfer", "c"], ["transfer", "x"], ["change", "--remove", "a,b"]):
        assert pared("cluster", *refused, *cluster.at).exit_code == 2
    promotion = ["--add", cluster.member("c"), "--remove", "a", "--remove", "b"]
    for _ in range(2):
        assert "voters    c\n" in succeed("cluster", "change", *promotion, *cluster.at)
    assert status(*cluster.at)["leader"] == "c"


def test_a_backup_brings_back_a_cluster_that_lost_its_majority(cluster, tmp_path):
    backup = tmp_path / "backup"
    cluster.found("a", "b", "c")
    succeed("kv", "put", "early", "kept", *cluster.at)
    succeed("cluster", "backup", backup, *cluster.at)
    succeed("kv", "put", "early", "kept too", *cluster.at)
    assert "--force" in pared("cluster", "backup", backup, *cluster.at).stderr
    succeed("cluster", "backup", backup, "--force", *cluster.at)
    succeed("kv", "put", "early", "too late", *cluster.at)
    cluster.kill("a", "b")

    wait_until(lambda: cluster.status("c").role != "leader")
    leaderless = pared("cluster", "status", "--json", *cluster.at, "--timeout", 1.5)
    found = json.loads(leaderless.stdout)
    assert (leaderless.exit_code, found["leader"], found["voters"]) == (3, None, ["a", "b", "c"])
    assert sorted(found["unreachable"]) == sorted(cluster.addresses[name] for name in "ab")

    # The new cluster takes the ids and addresses of the old, whose survivor keeps calling them.
    for name in "ab":
        shutil.rmtree(tmp_path / name)
        del cluster.options[name][-2:]  # --peers
    succeed("cluster", "restore", backup, "--data", tmp_path / "a")
    cluster.start("a")
    at = ["--at", cluster.addresses["a"], "--timeout", 30]
    term = status(*at)["term"]
    wait_until(lambda: "refused a connection" in cluster.log("a"))
    assert status(*at)["term"] == term
    cluster.kill("c")
    cluster.start_joining("b")
    succeed("cluster", "change", "--add", cluster.member("b"), "--remove", "a", *at)
    cluster.kill("a")
    assert succeed("kv", "get", "early", *cluster.at).strip() == "kept too"


def test_tls_admits_only_its_own_authority(tmp_path):
    for name in ("ours", "theirs"):
        succeed("cluster", "certs", tmp_path / name)
    assert "exists" in pared("cluster", "certs", tmp_path / "ours").stderr
    with Cluster(tmp_path, certs=tmp_path / "ours") as cluster:
        cluster.found("a", "b")
        succeed("kv", "put", "key", "value", *cluster.at)
        succeed("cluster", "backup", tmp_path / "backup", *cluster.at)
        assert status(*cluster.at)["voters"] == ["a", "b"]

        at = ["--at", cluster.addresses["a"]]
        stranger = pared("cluster", "status", *at, "--timeout", 30, "--certs", tmp_path / "theirs")
        assert (stranger.exit_code, "our authority" in stranger.stderr) == (2, True)
        plain = pared("cluster", "status", *at, "--timeout", 1)
        assert (plain.exit_code, "--certs" in plain.stderr) == (3, True)


@pytest.mark.parametrize(
    "command", [["status"], ["transfer"], ["change", "--remove", "a"], ["backup", "b"]]
)
def test_silence_is_one_message_and_status_3(cluster, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address = cluster.free_address()
    result = pared("cluster", *command, "--at", address, "--timeout", 0.2)
    assert (result.exit_code, result.stdout, result.stderr.count("Error")) == (3, "", 1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("change", "Pass --add"),
        ("change --add d", "is not like"),
        ("change --add d=127.0.0.1:1,d=127.0.0.1:2", "repeats an id"),
        ("status --at nowhere", "HOST:PORT"),
        ("status --at ,", "names no node"),
        ("status --timeout nan", "--timeout"),
        ("certs certs --host a..b", "not a host's name"),
        ("restore missing --data data", "does not exist"),
    ],
)
def test_a_mistake_is_named(command, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = pared("cluster", *command.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert list(tmp_path.iterdir()) == []
