"""The CUDA runtime of the CPU device. Each call runs at once, and ordering.py tracks the order of streams."""
