#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/json_file.hpp"
#include "cli/text.hpp"
#include "transport/problem.hpp"

namespace kiln::transport {
namespace {

using cli::JsonValue;

constexpr std::size_t most_boxes = 10'000;

/// Materials 0, 1 and 2 as source, duct and shield, mirrored in the three planes through 0.
void lay_out_duct(Medium& medium) {
  medium.is_sampled = true;
  constexpr std::array<Box, 5> positive_octant{{{{0, 0, 0}, {10, 10, 10}, 0},
                                                {{0, 0, 0}, {10, 60, 10}, 1},
                                                {{0, 50, 0}, {40, 60, 10}, 1},
                                                {{30, 50, 0}, {40, 60, 40}, 1},
                                                {{30, 50, 30}, {40, 100, 40}, 1}}};
  medium.domain = {{-60, -100, -60}, {60, 100, 60}, 2};
  for (const Box& original : positive_octant) {
    for (int octant = 0; octant < 8; ++octant) {
      Box& box = medium.boxes.emplace_back(original);
      for (int axis = 0; axis < 3; ++axis) {
        if ((octant >> axis & 1) == 0) continue;
        box.low[axis] = -original.high[axis];
        box.high[axis] = -original.low[axis];
      }
    }
  }
}

/// Names match in any letter case, and whatever spaces surround them.
std::string key_of(std::string_view name) { return cli::lower_case(cli::trimmed(name)); }

/// One number for each group, or one for all.
std::vector<double> read_spectrum(const JsonValue& value, int groups) {
  std::vector<double> spectrum =
      value.is_array() ? value.numbers(groups) : std::vector(groups, value.number());
  if (std::ranges::min(spectrum) < 0) value.refuse("must not be negative");
  return spectrum;
}

std::vector<double> read_matrix(const JsonValue& value, std::size_t groups) {
  const std::vector<JsonValue> rows = value.items();
  if (rows.size() != groups) value.refuse(fmt::format("should have {} rows", groups));
  std::vector<double> matrix;
  for (const JsonValue& row : rows) {
    const std::vector<double> entries = row.numbers(groups);
    matrix.insert(matrix.end(), entries.begin(), entries.end());
  }
  return matrix;
}

Material read_material(const JsonValue& value, int groups) {
  value.allow_only({"name", "total", "source", "scattering"});
  Material material{value.member("name").text(), read_spectrum(value.member("total"), groups),
                    std::vector<double>(groups)};
  if (const auto source = value.find("source")) material.source = read_spectrum(*source, groups);
  if (const auto scattering = value.find("scattering")) {
    for (const JsonValue& order : scattering->items()) {
      material.scattering.push_back(read_matrix(order, groups));
    }
  }
  return material;
}

Box read_box(const JsonValue& value, const std::map<std::string, int>& materials) {
  value.allow_only({"material", "min", "max"});
  const JsonValue name = value.member("material");
  const auto found = materials.find(key_of(name.text()));
  if (found == materials.end()) name.refuse("names no material: \"" + name.text() + "\"");
  Box box{.material = found->second};
  std::ranges::copy(value.member("min").numbers(3), box.low.begin());
  std::ranges::copy(value.member("max").numbers(3), box.high.begin());
  for (int axis = 0; axis < 3; ++axis) {
    if (box.low[axis] >= box.high[axis]) {
      value.refuse(fmt::format("is empty: its max is not above its min along {}", "xyz"[axis]));
    }
  }
  return box;
}

}  // namespace

bool multiplies(const Material& material, int group) {
  if (material.scattering.empty()) return false;
  const std::size_t groups = material.total.size();
  double emitted = 0;
  for (std::size_t to = 0; to < groups; ++to)
    emitted += material.scattering[0][to * groups + group];
  return emitted > material.total[group] * (1 + 1e-12);
}

int Problem::used_order() const {
  int used = 0;
  for (const Material& material : medium.materials) {
    for (int n = used + 1; n <= order && n < std::ssize(material.scattering); ++n) {
      if (std::ranges::any_of(material.scattering[n], [](double entry) { return entry != 0; }))
        used = n;
    }
  }
  return used;
}

Medium duct_medium(int groups, const std::vector<double>& total,
                   const std::vector<double>& scattering) {
  Medium medium{.groups = groups};
  for (const char* name : {"source", "duct", "shield"}) {
    const std::size_t index = medium.materials.size();
    std::vector<double> within_groups(groups * groups);
    for (int g = 0; g < groups; ++g) within_groups[g * groups + g] = scattering[index];
    medium.materials.push_back({name,
                                std::vector(groups, total[index]),
                                std::vector(groups, index == 0 ? 1.0 : 0.0),
                                {std::move(within_groups)}});
  }
  lay_out_duct(medium);
  return medium;
}

Medium read_medium(const std::string& path) {
  const JsonValue file = JsonValue::read(path);
  if (const JsonValue version = file.member("version"); version.number() != 1) {
    version.refuse(fmt::format("is {}, and this release reads version 1", version.number()));
  }
  file.allow_only({"version", "description", "groups", "materials", "domain", "boxes"});
  const double groups = file.member("groups").number();
  if (groups < 1 || groups > most_groups || groups != std::floor(groups)) {
    file.member("groups").refuse(fmt::format("should be a whole number from 1 to {}", most_groups));
  }
  Medium medium{.groups = static_cast<int>(groups)};
  const std::vector<JsonValue> materials = file.member("materials").items();
  if (materials.size() > most_boxes) file.refuse(fmt::format("has over {} materials", most_boxes));
  std::map<std::string, int> numbers;
  for (const JsonValue& value : materials) {
    const Material& material = medium.materials.emplace_back(read_material(value, medium.groups));
    if (!numbers.emplace(key_of(material.name), numbers.size()).second) {
      value.refuse("repeats the name \"" + material.name + "\"");
    }
  }
  const auto boxes = file.find("boxes");
  if (!boxes && !file.find("domain") && materials.size() == 3) {
    lay_out_duct(medium);
    return medium;
  }
  medium.domain = read_box(file.member("domain"), numbers);
  for (const JsonValue& box : boxes ? boxes->items() : std::vector<JsonValue>()) {
    if (medium.boxes.size() == most_boxes)
      file.refuse(fmt::format("has over {} boxes", most_boxes));
    medium.boxes.push_back(read_box(box, numbers));
  }
  return medium;
}

}  // namespace kiln::transport
