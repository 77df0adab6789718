#include "solve/arguments.hpp"

#include "cli/values.hpp"

namespace kiln::solve {
namespace {

using cli::refuse;
using Kind = fe::Condition::Kind;

fe::MaterialValue read_value(const std::string& argument) {
  const auto [group, start] = cli::read_group(argument);
  return {group, {argument, start}};
}

fe::Condition read_condition(Kind kind, std::string_view option, const std::string& argument) {
  const auto [group, value] = read_value(argument);
  if (kind != Kind::robin) {
    if (!group) refuse("{} '{}': write GROUP=EXPR, such as wall=0 or all=x*y", option, argument);
    return {kind, *group, value};
  }
  const std::size_t comma = cli::find_separator(argument, value.start);
  if (!group || comma == std::string_view::npos) {
    refuse("{} '{}': write GROUP=H,G for k du/dn + H u = G, such as wall=25,25*293", option,
           argument);
  }
  return {kind, *group, {argument, comma + 1}, {argument, value.start, comma}};
}

}  // namespace

fe::Conduction Arguments::read() const {
  fe::Conduction all = problem;
  for (const std::string& text : diffusivity) all.diffusivity.push_back(read_value(text));
  for (const std::string& text : reaction) all.reaction.push_back(read_value(text));
  for (const std::string& text : source) all.source.push_back(read_value(text));
  const auto add = [&](Kind kind, const char* option, const std::vector<std::string>& list) {
    for (const auto& text : list) all.conditions.push_back(read_condition(kind, option, text));
  };
  add(Kind::dirichlet, "--dirichlet", dirichlet);
  add(Kind::neumann, "--neumann", neumann);
  add(Kind::robin, "--robin", robin);
  for (const std::string& text : probes) {
    const std::size_t count = all.probes.emplace_back(cli::numbers_in(text, ',')).size();
    if (count == 0 || count > 3) {
      refuse("--probe '{}': write up to three numbers with commas between, such as 0.5,0,-1", text);
    }
  }
  if (!exact.empty()) all.exact = exact;
  return all;
}

}  // namespace kiln::solve
