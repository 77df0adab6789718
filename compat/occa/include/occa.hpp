#pragma once
// OCCA's C++ interface, served by Kiln. docs/porting.md lists the differences.

// Programs written for OCCA count on these coming with it.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iomanip>
#include <iostream>
#include <sstream>

#include <occa/array.hpp>
#include <occa/current_device.hpp>
#include <occa/device.hpp>
#include <occa/for_loop.hpp>
#include <occa/utils.hpp>
#include <occa/vectors.hpp>
