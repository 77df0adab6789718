#include "model/materials.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace kiln::model {
namespace {

/// Formulas in x, y and z for one option. Each is compiled; plain numbers are data.
constexpr int most_formulas = 64;

bool is_formula(const Data& data) { return !data.number; }

const ElementGroup& group_of(const std::string& name, const Data& value, const Mesh& mesh) {
  const ElementGroup* group = nullptr;
  try {
    group = &mesh.element_group(name);
  } catch (const Error& error) {
    refuse("{}: {}; write == to compare", value.origin, error.what());
  }
  if (mesh.comm().total(std::ssize(group->elements)) == 0) refuse_empty_group(value.origin, name);
  return *group;
}

}  // namespace

Material::Material(const std::vector<fe::MaterialValue>& values, const std::string& option,
                   double otherwise, Range range, Mesh mesh)
    : mesh_(std::move(mesh)), pieces_{Data(otherwise, option, mesh_, range)} {
  std::vector<std::int32_t> choices;
  fe::NamedFields by_group;
  for (const auto& [group, formula] : values) {
    Data data(formula, option, mesh_, range);
    if (!group) {
      pieces_[0] = std::move(data);
      has_default_ = false;
      continue;
    }
    choices.resize(mesh_.element_count());
    for (const std::int32_t element : group_of(*group, data, mesh_).elements) {
      choices[element] = static_cast<std::int32_t>(pieces_.size());
    }
    by_group.emplace_back(*group, data.value);
    pieces_.push_back(std::move(data));
  }
  if (std::ranges::count_if(pieces_, is_formula) > most_formulas) {
    refuse("{} takes at most {} formulas in x, y and z", option, most_formulas);
  }
  coefficient_ = by_group.empty() ? pieces_[0].coefficient()
                                  : fe::by_material(mesh_, by_group, pieces_[0].value);

  patches_.resize(pieces_.size());
  if (pieces_.size() == 1) {
    patches_[0] = fem::patches_of(mesh_);
    return;
  }
  for (const auto& [shape, first, count] : mesh_.blocks()) {
    for (std::int32_t element = first; element < first + count; ++element) {
      std::vector<fem::Patch>& own = patches_[choices[element]];
      if (own.empty() || own.back().shape != shape) own.push_back({shape, mesh_.dimension()});
      own.back().elements.push_back(element);
    }
  }
}

bool Material::depends_on_position() const { return std::ranges::any_of(pieces_, is_formula); }

std::int32_t Material::element_left_out() const {
  return has_default_ && pieces_.size() > 1 && !patches_[0].empty() ? patches_[0][0].elements[0]
                                                                    : -1;
}

std::vector<std::uint8_t> Material::check(int degree) const {
  std::vector<std::uint8_t> positive(mesh_.element_count());
  for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
    for (const fem::Patch& patch : patches_[piece]) {
      pieces_[piece].check(mesh_, patch, rule_on(patch, degree).points, positive);
    }
  }
  return positive;
}

std::pair<double, double> Material::extremes() const {
  double least = DBL_MAX, greatest = 0;
  for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
    const Data& data = pieces_[piece];
    for (const fem::Patch& patch : patches_[piece]) {
      const fe::Point centre = centre_of(patch.shape, patch.dimension, 0);
      for (const double value : data.number ? std::vector{*data.number}
                                            : sample(data.value, mesh_, patch, {&centre, 1})) {
        if (!(value > 0 && std::isfinite(value))) continue;
        least = std::min(least, value);
        greatest = std::max(greatest, value);
      }
    }
  }
  greatest = mesh_.comm().max(greatest);
  return {std::min(mesh_.comm().min(least), greatest), greatest};
}

}  // namespace kiln::model
