#include "solve/materials.hpp"

#include <algorithm>
#include <array>

#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

/// Formulas in x, y and z for one option. Each is compiled; plain numbers are data.
constexpr int most_formulas = 64;

const ElementGroup& group_of(const std::string& name, const Expression& value, const Mesh& mesh) {
  const ElementGroup* group = nullptr;
  try {
    group = &mesh.element_group(name);
  } catch (const Error& error) {
    refuse("{}: {}; write == to compare", value.origin, error.what());
  }
  if (mesh.comm().total(std::ssize(group->elements)) == 0) refuse_empty_group(value.origin, name);
  return *group;
}

/// `material` as an expression in p[slot], a number, and p[slot + 1], the index of a piece.
Coefficient select(const Material& material, int slot) {
  const std::vector<Expression>& pieces = material.pieces();
  if (material.is_uniform()) return coefficient_of(pieces[0]);
  std::string code;
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    if (pieces[piece].number) continue;
    code += fmt::format("fabs(p[{}] - {}) < 0.5 ? ({}) : ", slot + 1, piece, pieces[piece].code);
  }
  return code + fmt::format("p[{}]", slot);
}

}  // namespace

std::vector<Piece> parse_pieces(std::string_view option, const std::vector<std::string>& arguments,
                                std::string_view otherwise) {
  std::vector<Piece> pieces{{std::nullopt, parse_expression(option, otherwise)}};
  for (const std::string& argument : arguments) {
    if (const std::optional<GroupPrefix> prefix = find_group_prefix(argument)) {
      pieces.push_back({prefix->group, parse_expression(option, argument, prefix->end)});
    } else {
      pieces[0].value = parse_expression(option, argument);
    }
  }
  if (std::ranges::count_if(pieces, [](const Piece& piece) {
        return piece.value.depends_on_position;
      }) > most_formulas) {
    refuse("{} takes at most {} formulas in x, y and z", option, most_formulas);
  }
  return pieces;
}

Material::Material(const std::vector<Piece>& pieces, Range range, const Mesh& mesh,
                   const DataChecker& data)
    : range_(range), elements_(mesh.element_count()), choice_(pieces.size() > 1 ? elements_ : 0) {
  for (const auto& [group, value] : pieces) {
    if (group) {
      for (const std::int32_t element : group_of(*group, value, mesh).elements) {
        choice_[element] = static_cast<std::int32_t>(pieces_.size());
      }
    }
    pieces_.push_back(value);
    if (!value.depends_on_position) pieces_.back().number = data.constant(value, range);
  }
}

bool Material::depends_on_position() const {
  return std::ranges::any_of(pieces_, &Expression::depends_on_position);
}

std::vector<bool> Material::check(const DataChecker& data) const {
  if (is_uniform() && depends_on_position()) return data.on_elements(pieces_[0], range_).positive;
  std::vector<bool> positive(elements_);
  std::vector<std::vector<std::int32_t>> members(pieces_.size());
  for (std::int32_t element = 0; element < elements_; ++element) {
    const std::optional<double> number = pieces_[piece_of(element)].number;
    positive[element] = number > 0.0;
    if (!number) members[piece_of(element)].push_back(element);
  }
  for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
    if (members[piece].empty()) continue;
    const std::vector<bool> found =
        data.on_elements(pieces_[piece], range_, members[piece]).positive;
    for (std::size_t i = 0; i < found.size(); ++i) positive[members[piece][i]] = found[i];
  }
  return positive;
}

Coefficients coefficients_of(const Material& diffusivity, const Material& reaction,
                             const Material& source, const Space& geometry) {
  Coefficients result{select(diffusivity, 0), select(reaction, 2), select(source, 4)};
  const std::array materials{&diffusivity, &reaction, &source};
  if (std::ranges::all_of(materials, &Material::is_uniform)) return result;
  const Space space = element_constants(geometry, 2 * materials.size());
  std::vector<double> values;
  values.reserve(space.size());
  for (std::int32_t element = 0; element < space.restriction().element_count(); ++element) {
    for (const Material* material : materials) {
      const int piece = material->piece_of(element);
      values.push_back(material->pieces()[piece].number.value_or(0));
      values.push_back(piece);
    }
  }
  result.parameters = Function{space, space.device().upload(values)};
  return result;
}

}  // namespace kiln::solve
