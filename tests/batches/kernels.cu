// What can run only on a GPU.
#include "differential_gpu_test.cu"
#include "fused_reductions_test.cu"
