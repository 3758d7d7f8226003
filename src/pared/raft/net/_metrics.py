"""A node's figures for Prometheus."""

import asyncio
import itertools
import typing
from collections.abc import Iterator
from typing import Any

from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from pared.raft.net._driver import SYNC_BUCKET_SECONDS
from pared.raft.net._node import Node
from pared.raft.replica import Role, Status

_WAIT_SECONDS = 5


class NodeCollector(Collector):
    """Register it once the node has started. It may be scraped from any thread."""

    def __init__(self, node: Node[Any]) -> None:
        self._node = node

    def describe(self) -> list[Metric]:
        return []  # Or registering would scrape.

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        roles = GaugeMetricFamily("pared_raft_role", "1 for this server's role.", labels=["role"])
        for role in typing.get_args(Role):
            roles.add_metric([role], status.role == role)
        yield roles
        for name, meaning, value in [
            ("term", "The latest term that this server knows of.", status.term),
            ("has_leader", "Whether this server knows of a leader.", status.leader is not None),
            ("has_lost_data", "Whether it must be removed and added again.", status.has_lost_data),
            ("voters", "How many servers have a vote.", len(status.voters)),
            ("last_index", "The end of the log.", status.last_index),
            ("commit_index", "How far the log is known to be committed.", status.commit_index),
            ("applied_index", "How far the state machine has got.", status.applied_index),
            ("snapshot_index", "How far the newest snapshot reaches.", status.snapshot_index),
        ]:
            yield GaugeMetricFamily(f"pared_raft_{name}", meaning, value)
        lags = GaugeMetricFamily(
            "pared_raft_lag_entries",
            "Entries that a follower has yet to sync.",
            labels=["follower"],
        )
        for follower, lag in status.lag_entries.items():
            lags.add_metric([follower], lag)
        yield lags
        yield self._sync_times()

    def _status(self) -> Status:
        async def on_loop() -> Status:
            return self._node.status()

        loop = self._node.driver.stopped.get_loop()
        if asyncio._get_running_loop() is loop:
            return self._node.status()
        return asyncio.run_coroutine_threadsafe(on_loop(), loop).result(_WAIT_SECONDS)

    def _sync_times(self) -> Metric:
        driver = self._node.driver
        bounds = [*map(str, SYNC_BUCKET_SECONDS), "+Inf"]
        return HistogramMetricFamily(
            "pared_raft_sync_seconds",
            "The time to write to the log and sync it.",
            buckets=list(zip(bounds, itertools.accumulate(driver.sync_counts[:]), strict=True)),
            sum_value=driver.sync_seconds,
        )
