#pragma once
#include <string>

#include "bench/measure/results.hpp"

namespace kiln::bench {

[[nodiscard]] JsonObject to_json(const Results& results);
[[nodiscard]] std::string to_text(const Results& results);
/// One page that needs no other file.
[[nodiscard]] std::string to_html(const Results& results);

}  // namespace kiln::bench
