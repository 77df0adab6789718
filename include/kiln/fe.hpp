#pragma once
// All that a user of forms needs.
#include "kiln/error.hpp"
#include "kiln/fem/assemble.hpp"
#include "kiln/fem/constraints.hpp"
#include "kiln/fem/function.hpp"
#include "kiln/fem/function_space.hpp"
#include "kiln/fem/meshes.hpp"
#include "kiln/form/expr.hpp"
#include "kiln/form/form.hpp"
#include "kiln/solvers/eigenpairs.hpp"
#include "kiln/solvers/null_space.hpp"
#include "kiln/solvers/problems.hpp"
#include "kiln/solvers/solve.hpp"
