#include "okl/tree/tree.hpp"

namespace kiln::okl {

Program::Program() = default;
Program::~Program() = default;

void Program::explain(Place place, std::string_view text) {
  const Location where = sources->locate(place);
  std::string line = fmt::format("{}:{}: {}", where.file, where.line, text);
  if (explanations.empty() || explanations.back() != line) explanations.push_back(std::move(line));
}

}  // namespace kiln::okl
