"""Traces: questions about a launch, each answered by running it again on the CPU device with a narrow watch."""
