"""Takes traces over OTLP/HTTP, the protocol in which OpenTelemetry exporters send them."""
