"""`pared serve` in processes of its own."""

import httpx

from tests.processes import Cluster, wait_until
from tests.service.serving import is_ready


class ModelCluster(Cluster):
    """`http` holds a client of each node."""

    def __init__(self, folder, *arguments):
        super().__init__(folder, ("serve", *arguments))
        self.http = {}

    def define(self, name, *options):
        if name not in self.http:
            address = self.free_address()
            client = httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False)
            self.http[name] = self.enter_context(client)
            options = ("--http", address, *options)
        super().define(name, *options)

    def wait_until_ready(self, *names):
        for name in names or self.running:
            wait_until(lambda name=name: self.status(name) and is_ready(self.http[name]), name)
