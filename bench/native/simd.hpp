// The processor's widest vector of doubles, LANES of them, as the compiler's own vector type.
#pragma once

// A deduced pointer or reference, as in a range-based loop, forgets that it is aligned like a
// double.
using Simd [[gnu::vector_size(8 * LANES), gnu::aligned(8), gnu::may_alias]] = double;

inline Simd load(const double* from) { return *reinterpret_cast<const Simd*>(from); }
inline void store(double* to, Simd value) { *reinterpret_cast<Simd*>(to) = value; }
