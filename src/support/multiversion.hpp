#pragma once

// At -O2, GCC vectorises no loop whose length it does not know.
#ifdef __clang__
#define KILN_VECTORIZED
#else
#define KILN_VECTORIZED \
  __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic", "unroll-loops")))
#endif

/// Before a hot function: compiles it for wider vectors too, and picks one when Kiln is loaded.
/// What it calls gains only if inlined. ThreadSanitizer is not yet running when the pick is made.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define KILN_FOR_EACH_CPU \
  KILN_VECTORIZED __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define KILN_FOR_EACH_CPU KILN_VECTORIZED
#endif
