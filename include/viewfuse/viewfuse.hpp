// viewfuse: lazy N-d array views that fuse into one kernel. Reductions, struct splitting and interop are opt-in
// headers.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/adapt.hpp>
#include <viewfuse/collect.hpp>
#include <viewfuse/compound_assignment.hpp>
#include <viewfuse/io/explain.hpp>
#include <viewfuse/io/npy.hpp>
#include <viewfuse/io/print.hpp>
#include <viewfuse/io/visit_npy.hpp>
#include <viewfuse/join_list.hpp>
#include <viewfuse/transfer.hpp>
#include <viewfuse/version.hpp>
#include <viewfuse/views/broadcast.hpp>
#include <viewfuse/views/circshifted.hpp>
#include <viewfuse/views/concatenated.hpp>
#include <viewfuse/views/diagonal.hpp>
#include <viewfuse/views/expanded.hpp>
#include <viewfuse/views/generated.hpp>
#include <viewfuse/views/mapped.hpp>
#include <viewfuse/views/math.hpp>
#include <viewfuse/views/operators.hpp>
#include <viewfuse/views/padded.hpp>
#include <viewfuse/views/permuted.hpp>
#include <viewfuse/views/remapped.hpp>
#include <viewfuse/views/reshaped.hpp>
#include <viewfuse/views/reversed.hpp>
#include <viewfuse/views/shifted.hpp>
#include <viewfuse/views/sliced.hpp>
#include <viewfuse/views/strided.hpp>
#include <viewfuse/views/take.hpp>
#include <viewfuse/views/take_along.hpp>
#include <viewfuse/views/tiled.hpp>
#include <viewfuse/views/windowed.hpp>

VF_END_PUBLIC_HEADER
