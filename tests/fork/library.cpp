// A library that keeps its copy of viewfuse to itself, as a Python extension does.
#include "large_job.hpp"

extern "C" [[gnu::visibility("default")]] bool library_does_large_job() { return does_large_job(); }
