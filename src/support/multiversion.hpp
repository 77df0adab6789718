#pragma once

/// Before a hot function: compiles it for wider vectors too, and picks one when Kiln is loaded.
/// What it calls gains only if inlined. ThreadSanitizer is not yet running when the pick is made.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define KILN_FOR_EACH_CPU __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define KILN_FOR_EACH_CPU
#endif
