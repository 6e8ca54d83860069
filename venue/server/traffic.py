"""The queue of predictions, and what Prometheus is told of it."""

import time
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from venue.server.guards import UPLOAD_PATH

LATENCY_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Traffic:
    """The figures of one server."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.n_in_hand = 0
        self.latency = Histogram(
            "venue_prediction_seconds",
            "From the start of an upload to its answer, for those that got one.",
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        self.errors = Counter(
            "venue_errors",
            "Predictions that were refused or failed.",
            ["status"],
            registry=registry,
        )
        self.labels = Counter("venue_labels", "Answers by label.", ["label"], registry=registry)
        queue = Gauge("venue_queue", "Predictions being sent, waiting or run.", registry=registry)
        queue.set_function(lambda: self.n_in_hand)
        ProcessCollector(registry=registry)


def _is_prediction(scope: Scope) -> bool:
    return scope["type"] == "http" and (scope["method"], scope["path"]) == ("POST", UPLOAD_PATH)


@dataclass
class Measuring:
    """An ASGI middleware that times predictions, and counts those that any layer refuses."""

    app: ASGIApp
    traffic: Traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _is_prediction(scope):
            return await self.app(scope, receive, send)
        started, status = time.monotonic(), 500

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_noted)
        finally:
            if status == 200:
                self.traffic.latency.observe(time.monotonic() - started)
            else:
                self.traffic.errors.labels(status).inc()


@dataclass
class Queueing:
    """An ASGI middleware that turns a prediction away, before its upload, if `size` are in hand."""

    app: ASGIApp
    traffic: Traffic
    size: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _is_prediction(scope):
            return await self.app(scope, receive, send)
        if self.traffic.n_in_hand >= self.size:
            reason = {"detail": f"the queue of {self.size} is full. Try again shortly."}
            return await JSONResponse(reason, 503, {"Retry-After": "1"})(scope, receive, send)
        self.traffic.n_in_hand += 1
        try:
            await self.app(scope, receive, send)
        finally:
            self.traffic.n_in_hand -= 1
