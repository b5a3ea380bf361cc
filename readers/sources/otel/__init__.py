"""OpenTelemetry traces from agent frameworks."""
