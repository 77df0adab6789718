/* The types and macros that a QFunction's file needs, both in the caller's build and in Kiln's. */
#ifndef KILN_CEED_TYPES_H
#define KILN_CEED_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef double CeedScalar;
typedef int32_t CeedInt;
typedef signed char CeedInt8;
typedef ptrdiff_t CeedSize;

#define CeedInt_FMT "d"
#define CeedInt8_FMT "d"
#define CeedSize_FMT "td"

typedef enum { CEED_SCALAR_FP32, CEED_SCALAR_FP64 } CeedScalarType;
#define CEED_SCALAR_TYPE CEED_SCALAR_FP64
#define CEED_SCALAR_IS_FP64
#define CEED_EPSILON 1e-16

/* CEED_QFUNCTION(f)(parameters) defines f, and f_loc, which tells Kiln where to find its text.
 * Kiln inlines f for one point at a time, so CEED_Q_VLA, the last extent of its arrays, is 1. */
#ifdef CEED_RUNNING_JIT_PASS
#define CEED_QFUNCTION_ATTR
#define CEED_QFUNCTION_HELPER_ATTR
#define CEED_QFUNCTION(name) static inline int name
#define CEED_Q_VLA 1
#define CeedPragmaSIMD
#else
#if !defined(CEED_QFUNCTION_ATTR) && defined(__GNUC__) && !defined(__NO_INLINE__)
#define CEED_QFUNCTION_ATTR __attribute__((flatten))
#elif !defined(CEED_QFUNCTION_ATTR)
#define CEED_QFUNCTION_ATTR
#endif
#define CEED_QFUNCTION_HELPER_ATTR CEED_QFUNCTION_ATTR
#ifndef CEED_QFUNCTION
#define CEED_QFUNCTION(name)                           \
  static const char name##_loc[] = __FILE__ ":" #name; \
  CEED_QFUNCTION_ATTR static int name
#endif
#ifndef CEED_Q_VLA
#define CEED_Q_VLA Q
#endif
#if !defined(CeedPragmaSIMD) && defined(__GNUC__) && !defined(__clang__)
#define CeedPragmaSIMD _Pragma("GCC ivdep")
#elif !defined(CeedPragmaSIMD)
#define CeedPragmaSIMD
#endif
#endif

#ifndef CEED_QFUNCTION_HELPER
#define CEED_QFUNCTION_HELPER CEED_QFUNCTION_HELPER_ATTR static inline
#endif

/* What calls return. After a positive code, the objects involved can still be used. */
typedef enum {
  CEED_ERROR_UNSUPPORTED = -3,
  CEED_ERROR_BACKEND,
  CEED_ERROR_MAJOR,
  CEED_ERROR_SUCCESS,
  CEED_ERROR_MINOR,
  CEED_ERROR_DIMENSION,
  CEED_ERROR_INCOMPLETE,
  CEED_ERROR_INCOMPATIBLE,
  CEED_ERROR_ACCESS
} CeedErrorType;

typedef enum { CEED_MEM_HOST, CEED_MEM_DEVICE } CeedMemType;
/* An array given with CEED_OWN_POINTER comes from malloc, or from the device's allocator. */
typedef enum { CEED_COPY_VALUES, CEED_USE_POINTER, CEED_OWN_POINTER } CeedCopyMode;
typedef enum { CEED_NORM_1, CEED_NORM_2, CEED_NORM_MAX } CeedNormType;
typedef enum { CEED_NOTRANSPOSE, CEED_TRANSPOSE } CeedTransposeMode;
typedef enum { CEED_GAUSS, CEED_GAUSS_LOBATTO } CeedQuadMode;

typedef enum {
  CEED_EVAL_NONE = 0x00,
  CEED_EVAL_INTERP = 0x01,
  CEED_EVAL_GRAD = 0x02,
  CEED_EVAL_DIV = 0x04,
  CEED_EVAL_CURL = 0x08,
  CEED_EVAL_WEIGHT = 0x10
} CeedEvalMode;

/* The upper half holds the dimension. */
typedef enum {
  CEED_TOPOLOGY_LINE = 0x10000,
  CEED_TOPOLOGY_TRIANGLE = 0x20001,
  CEED_TOPOLOGY_QUAD = 0x20002,
  CEED_TOPOLOGY_TET = 0x30003,
  CEED_TOPOLOGY_PYRAMID = 0x30004,
  CEED_TOPOLOGY_PRISM = 0x30005,
  CEED_TOPOLOGY_HEX = 0x30006
} CeedElemTopology;

typedef enum {
  CEED_CONTEXT_FIELD_DOUBLE = 1,
  CEED_CONTEXT_FIELD_INT32,
  CEED_CONTEXT_FIELD_BOOL
} CeedContextFieldType;

#endif
