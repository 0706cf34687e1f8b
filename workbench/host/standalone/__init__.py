"""Objects and programs that `gpukernel nvcc` builds. They need no sources, and choose their device when they start."""
