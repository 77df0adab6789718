/* Indexed by the topologies' own large values, which only C's designators can do. */
#include "ceed/ceed.h"

const char* const CeedElemTopologies[] = {
    [CEED_TOPOLOGY_LINE] = "line",          [CEED_TOPOLOGY_TRIANGLE] = "triangle",
    [CEED_TOPOLOGY_QUAD] = "quadrilateral", [CEED_TOPOLOGY_TET] = "tetrahedron",
    [CEED_TOPOLOGY_PYRAMID] = "pyramid",    [CEED_TOPOLOGY_PRISM] = "prism",
    [CEED_TOPOLOGY_HEX] = "hexahedron"};
