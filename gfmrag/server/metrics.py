"""Counts and times of requests, and the state of the workers, for Prometheus."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gfmrag.server.service import Service


class Measured:
    """Labels by route, never by the path asked for, so that clients cannot add labels."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        ProcessCollector(registry=registry)
        self._seconds = Histogram(
            "gfmrag_request_seconds", "Time to answer.", ("route", "status"), registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status, start = 500, time.perf_counter()

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noted)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "path", "other")
                self._seconds.labels(route, status).observe(time.perf_counter() - start)


class LaneCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        lanes = self._service.lanes
        waiting = GaugeMetricFamily("gfmrag_waiting", "Requests in a queue.", labels=["lane"])
        for name, lane in lanes.items():
            waiting.add_metric([name], lane.waiting)
        yield waiting
        ids = [id_ for lane in lanes.values() for id_ in lane.worker_ids]
        yield GaugeMetricFamily("gfmrag_workers", "Worker processes that are up.", len(ids))
        lost = sum(lane.lost for lane in lanes.values())
        yield CounterMetricFamily("gfmrag_workers_lost", "Those that died or did not start.", lost)
        memory = sum(map(_resident_bytes, ids))
        yield GaugeMetricFamily("gfmrag_workers_resident_bytes", "Their memory, on Linux.", memory)


def _resident_bytes(pid: int) -> float:
    metrics = ProcessCollector(pid=lambda: pid, registry=None).collect()
    return sum(m.samples[0].value for m in metrics if m.name == "process_resident_memory_bytes")
