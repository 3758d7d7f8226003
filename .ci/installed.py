"""Install pared as a user would, outside the checkout, and run the demo and a cluster of three.

python .ci/installed.py dist/pared-*.whl [more arguments for pip]
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(folder, arguments):
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *arguments)
    return folder / "bin/pared"


def check_demo(pared):
    run(pared, "demo", "--out", "demo")
    result = json.loads(Path("demo/result.json").read_bytes())
    assert result["score"] > 0.9, result["score"]
    assert result["ranking"][0] in Path("demo/report.html").read_text(encoding="utf-8")
    print(f"The demo scored {result['score']:.3f}.")


def free_addresses(ids):
    with contextlib.ExitStack() as stack:
        held = {id: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for id in ids}
        return {id: f"127.0.0.1:{each.getsockname()[1]}" for id, each in held.items()}


def check_cluster(pared):
    addresses = free_addresses("abc")
    peers = ",".join(f"{id}={address}" for id, address in addresses.items())
    at = "--at", ",".join(addresses.values()), "--timeout", "60"
    with contextlib.ExitStack() as stack:
        nodes = {}
        for id in addresses:
            serve = [pared, "kv", "serve", "--id", id, "--data", id, "--peers", peers]
            nodes[id] = stack.enter_context(subprocess.Popen(serve))
            stack.callback(nodes[id].kill)
        run(pared, "kv", "put", "colour", "green", *at)
        nodes[json.loads(run(pared, "cluster", "status", "--json", *at))["leader"]].kill()
        assert run(pared, "kv", "get", "colour", *at) == "green"
    print("A cluster of three kept a value through the death of its leader.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        pared = install(Path(folder, "environment"), sys.argv[1:])
        os.chdir(folder)
        check_demo(pared)
        check_cluster(pared)


if __name__ == "__main__":
    main()
