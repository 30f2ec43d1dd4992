// The CPU's backend and the GPU's emulated kernels, against plain models.
#include "cpu_test.cpp"
#include "differential_test.cpp"
#include "emulated_reductions_test.cpp"
#include "files_test.cpp"
#include "footprint_test.cpp"
#include "stages_test.cpp"
