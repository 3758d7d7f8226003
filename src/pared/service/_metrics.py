"""Prometheus metrics of requests and models, beside the node's own."""

import functools
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pared.raft import Node
from pared.raft.net import NodeCollector
from pared.service._machine import ModelMachine

_BUCKET_SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30


class Metrics(Collector):
    def __init__(self, node: Node[ModelMachine]) -> None:
        self._machine = node.machine
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._registry.register(NodeCollector(node))
        self._registry.register(self)
        requests = Histogram(
            "pared_http_request_seconds",
            "The time to answer a request.",
            ["operation", "status"],
            registry=self._registry,
            buckets=_BUCKET_SECONDS,
        )
        self._requests = functools.cache(requests.labels)

    def count(self, operation: str, status: int, seconds: float) -> None:
        self._requests(operation, status).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        versions = GaugeMetricFamily("pared_model_version", "The version served.", labels=["model"])
        examples = GaugeMetricFamily("pared_model_examples", "Added examples.", labels=["model"])
        for shelf in self._machine.state.shelves.values():
            versions.add_metric([shelf.name], shelf.current.number)
            examples.add_metric([shelf.name], len(shelf.examples))
        yield from (versions, examples)
