/* libCEED's C interface, as Kiln provides it. A QFunction's file that Kiln compiles at run time
 * sees the types alone. */
#ifdef CEED_RUNNING_JIT_PASS
#include "ceed/types.h"
#else
#include "ceed/ceed.h"
#endif
