"""What one API process has done, counted and logged. Every label is a word of the product's own."""

import logging

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics

from api.http import STATUS_CODES
from api.operation import Operation
from brain.rules.refusal import Result
from brain.settings import Settings
from brain.store.callers import Caller

log = logging.getLogger(__name__)

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Meters:
    def __init__(self, settings: Settings) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._logged = {"off": (), "writes": (True,), "all": (True, False)}[settings.log_calls]
        self._calls = Counter("brain_calls", "Calls, by outcome.", ["operation", "status"], registry=registry)
        self._seconds = Histogram(
            "brain_call_seconds", "The time of a call.", ["operation"], buckets=_SECONDS, registry=registry
        )
        self._replays = Counter("brain_replayed_writes", "Retries that were given a first outcome.", registry=registry)
        # A labelled series begins at its first count, which Prometheus does not take for an increase.
        self._faults = Counter("brain_faults", "Calls that ended in ERROR.", registry=registry)
        self.bad_keys = Counter("brain_refused_keys", "Requests with a key that is not valid.", registry=registry)

    def call(self, operation: Operation, who: Caller | None, result: Result, seconds: float) -> None:
        status = found if (found := result.get("status")) in STATUS_CODES else "ok"
        self._calls.labels(operation.name, status).inc()
        self._seconds.labels(operation.name).observe(seconds)
        if status == "ERROR":
            self._faults.inc()
        if result.get("replayed"):
            self._replays.inc()
        if operation.writes in self._logged:
            fields = {"operation": operation.name, "status": status, "ms": round(seconds * 1000, 1)}
            fields |= {"project": who.project, "key_id": who.key_id or "owner"} if who else {"key_id": "owner"}
            fields |= {name: result[name] for name in ("change_id", "log_id") if operation.writes and name in result}
            log.info("call", extra={"fields": fields})
