// For scripts/lint: every header, with the opt-in ones last, where they can shadow most names.
#include <viewfuse/viewfuse.hpp>
// Opt-in.
#include <viewfuse/compress.hpp>
#include <viewfuse/interop/column_major.hpp>
#include <viewfuse/interop/containers.hpp>
#ifdef __CUDACC__
#include <viewfuse/interop/cuda_memory.hpp>
#endif
#include <viewfuse/interop/dlpack.hpp>
#include <viewfuse/interop/dlpack_dtype.hpp>
#include <viewfuse/interop/mdspan.hpp>
#include <viewfuse/interop/ranges.hpp>
#include <viewfuse/interop/thrust.hpp>
#include <viewfuse/mpi.hpp>
#include <viewfuse/rearranged.hpp>
#include <viewfuse/reduce.hpp>
#include <viewfuse/scan.hpp>
#include <viewfuse/scatter.hpp>
#include <viewfuse/soa.hpp>
