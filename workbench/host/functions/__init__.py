"""Host functions, called from Python.

A function is built with an epilogue that offers it by name (include/cuda/gpukernel/functions.h). On the CPU device it
then runs as a program does (resident.py), and on a GPU it is in a shared library (on_gpu.py).
"""
