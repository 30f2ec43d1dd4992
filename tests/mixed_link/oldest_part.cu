#include "archs.hpp"

std::array<int, 3> archs_in_oldest_build(const arch_view& v) { return archs_seen(v); }
