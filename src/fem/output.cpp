// Expressions as VTU files, and series of those.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "comm/together.hpp"
#include "fem/sampler.hpp"
#include "fem/symbols.hpp"
#include "form/arguments.hpp"
#include "io/grid.hpp"
#include "mesh/text.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kiln::fe {
namespace {

using fem::Sampler;
using Domain = std::shared_ptr<const fem::MeshDomain>;

/// What it takes to show an expression.
struct Needs {
  int order = 0;  ///< 0 if it is constant in each element.
  bool is_continuous = true;
};

Needs needs_of(const Expr& value) {
  Needs needs;
  for (const form::Scalar& node : form::leaves_of(value.entries())) {
    const form::Leaf& leaf = *node->leaf;
    if (leaf.has_role(form::Symbol::Role::constant)) continue;
    bool is_continuous = false;
    int order = 0;
    if (leaf.has_role(form::Symbol::Role::function)) {
      const ElementKind& kind = leaf.symbol->fields[field_entry(*leaf.symbol, leaf.entry).field];
      is_continuous = kind.family == Family::lagrange;
      order = kind.order;
    } else if (!leaf.symbol) {
      is_continuous = leaf.quantity == form::Geometric::coordinates;
      order = is_continuous || leaf.quantity == form::Geometric::cell_normal ? 1 : 0;
    }
    needs = {std::max(needs.order, order),
             needs.is_continuous && is_continuous && leaf.axes.empty()};
  }
  // A constant is shown as other continuous fields are.
  if (needs.is_continuous) needs.order = std::max(needs.order, 1);
  return needs;
}

/// A viewer knows vectors and tensors in space alone.
Expr in_space(const Expr& value, const Mesh& mesh) {
  const int size = value.shape().empty() ? 0 : value.shape()[0];
  if (size != 2 && !(size == 1 && mesh.space_dimension() == 1)) return value;
  std::vector<std::vector<Expr>> rows(3);
  for (int i = 0; i < 3 * size; ++i) rows[i % 3].emplace_back(i / 3 == i % 3 ? 1.0 : 0.0);
  const Expr axes = as_matrix(rows);
  if (value.shape() == Extents{size}) return axes * value;
  return value.shape() == Extents{size, size} ? axes * value * transpose(axes) : value;
}

/// Some expressions' entries, as [place][entry].
class Columns {
 public:
  void add(const std::string& name, const Expr& value) {
    entries_.insert(entries_.end(), value.entries().begin(), value.entries().end());
    arrays.push_back({name, {}, static_cast<int>(value.entries().size())});
  }

  /// At the nodes of `map`, which hold one value whichever element gives it.
  void sample(const Domain& domain, const std::shared_ptr<const meshing::DofMap>& map) {
    if (arrays.empty()) return;
    for (VtkGrid::Array& array : arrays) {
      array.values.resize(std::size_t{1} * map->node_count() * array.components);
    }
    const Sampler sampler(domain, entries_);
    const fem::NodeSources sources({map}, {}, fem::patches_of(domain->mesh()));
    for (const fem::NodeSources::Source& source : sources.sources()) {
      sampler.run(source, map->element(source.shape).interpolation_points(),
                  [&](const Sampler::Batch& batch) { take(source.places, batch); });
    }
  }

  std::vector<VtkGrid::Array> arrays;

 private:
  void take(std::span<const std::int32_t> places, const Sampler::Batch& batch) {
    std::size_t entry = 0;
    for (VtkGrid::Array& array : arrays) {
      for (std::size_t slot = 0; slot < batch.count * batch.points; ++slot) {
        const std::int64_t node = places[batch.first * batch.points + slot];
        for (int c = 0; c < array.components && node >= 0; ++c) {
          array.values[node * array.components + c] =
              batch(entry + c, slot % batch.points, slot / batch.points);
        }
      }
      entry += array.components;
    }
  }

  std::vector<form::Scalar> entries_;
};

Domain mesh_of_fields(const NamedFields& fields) {
  require(!fields.empty(), "there is no field to write");
  const auto placed =
      std::ranges::find_if(fields, [](const auto& field) { return !!field.second.scope().domain; });
  const auto& [name, value] = placed == fields.end() ? fields[0] : *placed;
  Domain domain = fem::mesh_of(value, "the field '" + name + "'");
  for (const auto& [other, expression] : fields) {
    require(!expression.scope().domain || expression.scope().domain == domain,
            "the fields '{}' and '{}' lie on different meshes; write a file for each", name, other);
  }
  return domain;
}

constexpr std::string_view step_opening = "<DataSet timestep=\"";

std::string collection(const std::vector<std::pair<double, std::string>>& steps) {
  std::string text =
      "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
  for (const auto& [time, line] : steps) text += line + "\n";
  return text + "</Collection>\n</VTKFile>\n";
}

std::vector<std::pair<double, std::string>> steps_before(const std::string& path, double end) {
  std::vector<std::pair<double, std::string>> steps;
  if (!is_regular_file(path)) return steps;
  const std::string text = read_file(path);
  require(text.find("</Collection>") != std::string::npos, "'{}' is no series to resume", path);
  for (const std::string& line : kiln::split(text, "\r\n")) {
    if (line.find("<DataSet") == std::string::npos) continue;
    const std::size_t at = std::min(line.find(step_opening), line.size()) + step_opening.size();
    double time = 0;
    require(at < line.size() && std::from_chars(&line[at], &line.back(), time).ec == std::errc(),
            "'{}' cannot be resumed, as Kiln did not write its line {}", path, line);
    if (time < end) steps.emplace_back(time, line);
  }
  return steps;
}

}  // namespace

VtkGrid vtk_grid(const NamedFields& fields) {
  const Domain domain = mesh_of_fields(fields);
  const Mesh& mesh = domain->mesh();
  std::vector<std::string> names;
  Columns of_points;
  Columns of_cells;
  of_points.add("", spatial_coordinate(mesh));
  meshing::DofMap::Options nodes{.order = mesh.geometry_order(), .spacing = Spacing::equispaced};
  for (const auto& [name, value] : fields) {
    names.push_back(name);
    const Needs needs = needs_of(value);
    (needs.order == 0 ? of_cells : of_points).add(name, in_space(value, mesh));
    nodes.order = std::max(nodes.order, needs.order);
    if (needs.order > 0 && !needs.is_continuous) nodes.family = Family::discontinuous_lagrange;
  }
  io::check_names(names);
  const auto map = std::make_shared<const meshing::DofMap>(mesh, nodes);
  comm::together(mesh.comm(), [&] {
    of_points.sample(domain, map);
    if (of_cells.arrays.empty()) return;
    of_cells.sample(domain, std::make_shared<const meshing::DofMap>(
                                mesh, meshing::DofMap::Options{Family::discontinuous_lagrange, 0}));
  });
  VtkGrid grid = io::grid_of(mesh, nodes.order, map->nodes(0, mesh.element_count()),
                             of_points.arrays[0].values, of_cells.arrays);
  of_points.arrays.erase(of_points.arrays.begin());
  grid.point_data = std::move(of_points.arrays);
  return grid;
}

std::string write(const std::string& path, const NamedFields& fields) {
  // An ending that is no word, as in "u_0.5", names no format.
  const std::string ending = std::filesystem::path(path).extension();
  const auto is = [&](std::string_view known) {
    return meshing::equal_but_for_case(ending, known);
  };
  if (is(".pvd")) {
    Series(path).write(0, fields);
    return path;
  }
  require(ending.size() < 2 || std::isalpha(static_cast<unsigned char>(ending[1])) == 0 ||
              is(".vtu") || is(".pvtu"),
          "Kiln writes .vtu and .pvd files, and so cannot write '{}'", path);
  return io::write_grid(path, mesh_of_fields(fields)->mesh().comm(), vtk_grid(fields));
}

Series::Series(std::string path, bool resumes) : path_(std::move(path)), resumes_(resumes) {
  require(path_.size() > 4 && meshing::equal_but_for_case(path_.substr(path_.size() - 4), ".pvd"),
          "the name of a series ends in .pvd, but is '{}'", path_);
}

void Series::write(double time, const NamedFields& fields) {
  require(std::isfinite(time), "the time of a step in '{}' cannot be {}", path_, time);
  const bool is_first = steps_.empty();
  if (!is_first) {
    require(time > steps_.back().first, "the times in '{}' must increase, but {} follows {}", path_,
            time, steps_.back().first);
  }
  const VtkGrid grid = vtk_grid(fields);
  const Comm comm = mesh_of_fields(fields)->mesh().comm();
  const auto list = [&](const auto& steps) {
    comm::together(comm, [&] {
      if (comm.rank() == 0) write_file(path_, collection(steps));
    });
  };
  auto steps = steps_;
  if (is_first) {
    if (resumes_) comm::together(comm, [&] { steps = steps_before(path_, time); });
    list(steps);  // The earlier list must not name a file of this run.
  }
  const std::string file = io::write_grid(
      fmt::format("{}_{:06}.vtu", path_.substr(0, path_.size() - 4), steps.size()), comm, grid);
  steps.emplace_back(time, fmt::format("{}{}\" file=\"{}\"/>", step_opening, time,
                                       io::xml_attribute(file.substr(file.rfind('/') + 1))));
  list(steps);
  steps_ = std::move(steps);
}

}  // namespace kiln::fe
