#pragma once
#include <fmt/core.h>

#include "kiln/io/json.hpp"

namespace kiln::cli {

using kiln::JsonItem;
using kiln::JsonObject;

inline void print_json(const JsonObject& report) { fmt::print("{}\n", report_text(report)); }

}  // namespace kiln::cli
