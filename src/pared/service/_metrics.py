"""Prometheus metrics of requests and models, beside the node's own."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from pared.raft import Node
from pared.raft.net import NodeCollector
from pared.service._machine import ModelMachine

_BUCKET_SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0


class _Tally:
    """prometheus_client's own histogram takes two locks and five calls for each request."""

    def __init__(self) -> None:
        self.counts = [0] * (len(_BUCKET_SECONDS) + 1)
        self.seconds = 0.0


class Metrics(Collector):
    def __init__(self, node: Node[ModelMachine]) -> None:
        self._machine = node.machine
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._registry.register(NodeCollector(node))
        self._registry.register(self)
        self._tallies: dict[tuple[str, int], _Tally] = defaultdict(_Tally)

    def count(self, operation: str, status: int, seconds: float) -> None:
        tally = self._tallies[operation, status]
        tally.counts[bisect.bisect_left(_BUCKET_SECONDS, seconds)] += 1
        tally.seconds += seconds

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        versions = GaugeMetricFamily("pared_model_version", "The version served.", labels=["model"])
        examples = GaugeMetricFamily("pared_model_examples", "Added examples.", labels=["model"])
        for shelf in self._machine.state.shelves.values():
            versions.add_metric([shelf.name], shelf.current.number)
            examples.add_metric([shelf.name], len(shelf.examples))
        yield from (versions, examples, self._requests())

    def _requests(self) -> Metric:
        requests = HistogramMetricFamily(
            "pared_http_request_seconds",
            "The time to answer a request.",
            labels=["operation", "status"],
        )
        bounds = [*map(str, _BUCKET_SECONDS), "+Inf"]
        for (operation, status), tally in self._tallies.items():
            buckets = list(zip(bounds, itertools.accumulate(tally.counts), strict=True))
            requests.add_metric([operation, str(status)], buckets, tally.seconds)
        return requests
