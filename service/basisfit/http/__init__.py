"""The REST service: routes, problems, admission and metrics."""
