#pragma once
#include "kiln/model/conduction.hpp"

namespace kiln::solve {

void print_text(const fe::ConductionReport& report);

}  // namespace kiln::solve
