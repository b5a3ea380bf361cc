"""The environment in which a program's exporter finds the server."""

from collections.abc import Mapping

from supervise.server.intake.server import TRACES_PATH
from supervise.server.listening import HOST

_OTLP = "OTEL_EXPORTER_OTLP_"
_PROTOCOL = "http/protobuf"


def pointed_at(url: str, given: Mapping[str, str]) -> dict[str, str]:
    # The usual five seconds between batches are five seconds of spans lost to a kill.
    defaults = {"OTEL_BSP_SCHEDULE_DELAY": "1000"}
    if "OTEL_ATTRIBUTE_COUNT_LIMIT" not in given:
        # At the usual 128, a long conversation's messages push out a span's token counts.
        defaults["OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"] = "100000"
    destination = {
        "OTEL_TRACES_EXPORTER": "otlp",
        f"{_OTLP}TRACES_ENDPOINT": url + TRACES_PATH,
        f"{_OTLP}TRACES_PROTOCOL": _PROTOCOL,
    }
    # Some programs read only the general variables. But those also direct metrics and logs.
    if not _others_go_by("ENDPOINT", given):
        destination[f"{_OTLP}ENDPOINT"] = url
        if not _others_go_by("PROTOCOL", given):
            destination[f"{_OTLP}PROTOCOL"] = _PROTOCOL
    return {**defaults, **given, **destination, **_past_proxies(given)}


def _others_go_by(setting: str, given: Mapping[str, str]) -> bool:
    """Whether metrics or logs are sent somewhere, and take this setting from its general variable or its default."""
    for signal in ("METRICS", "LOGS"):
        exporter = given.get(f"OTEL_{signal}_EXPORTER", "").lower()
        has_address = given.get(f"{_OTLP}{signal}_ENDPOINT") or given.get(f"{_OTLP}ENDPOINT")
        is_sent = "otlp" in exporter if exporter else has_address
        if is_sent and not given.get(f"{_OTLP}{signal}_{setting}"):
            return True
    return False


def _past_proxies(given: Mapping[str, str]) -> dict[str, str]:
    """Programs differ in which spelling they read first."""
    if not any(name.lower() in ("http_proxy", "all_proxy") for name in given):
        return {}
    either = given.get("no_proxy") or given.get("NO_PROXY")
    exempt = {name: given.get(name) or either for name in ("no_proxy", "NO_PROXY")}
    return {name: hosts if hosts == "*" else f"{hosts},{HOST}" if hosts else HOST for name, hosts in exempt.items()}


def notes_on(given: Mapping[str, str]) -> list[str]:
    """What was set that is overruled, or that will keep spans away. An endpoint may hold a key, so none is quoted."""
    notes = []
    if replaced := [name for name in (f"{_OTLP}ENDPOINT", f"{_OTLP}TRACES_ENDPOINT") if given.get(name)]:
        notes.append(f"The command's spans come here, and do not go to your {' or '.join(replaced)}.")
    # These two stay, as they may be all that stops a library from sending telemetry of its own.
    if given.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        notes.append("OTEL_SDK_DISABLED is set, so the command will probably send no span.")
    if (sampler := given.get("OTEL_TRACES_SAMPLER")) and not sampler.lower().endswith("always_on"):
        notes.append("OTEL_TRACES_SAMPLER is set, so the command may leave out traces.")
    return notes
