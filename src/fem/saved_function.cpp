#include "fem/saved_function.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "comm/together.hpp"
#include "support/fail.hpp"
#include "support/record.hpp"
#include "support/text.hpp"

namespace kiln::fem {
namespace {

static_assert(std::endian::native == std::endian::little, "values are stored as they lie");

constexpr std::string_view signature = "kiln function";
constexpr std::uint64_t version = 1;

std::string describe_fields(const SpaceState& space) {
  constexpr std::array families{"Lagrange", "DG", "N1curl", "RT"};
  std::vector<std::string> parts;
  for (std::size_t f = 0; f < space.kinds.size(); ++f) {
    const fe::ElementKind& kind = space.kinds[f];
    std::string text = fmt::format("{} {}", families.at(static_cast<int>(kind.family)), kind.order);
    for (const int extent : kind.shape) text += fmt::format(" [{}]", extent);
    parts.push_back(text + (space.fields[f].map->options().is_periodic ? " periodic" : ""));
  }
  return join(parts, ", ");
}

/// A sum of the coordinates of each element's nodes, with weights that depend on their places. It
/// tells meshes and their orders apart, but bears with rounding. The second is the sum of sizes.
std::array<double, 2> fingerprint(const Mesh& mesh) {
  const std::size_t width = mesh.space_dimension();
  std::array<long double, 2> sums{};
  for (std::int32_t e = 0; e < mesh.element_count(); ++e) {
    auto bits = static_cast<std::uint64_t>(mesh.whole_element(e));
    for (const std::int32_t node : mesh.nodes_of(e)) {
      for (const double x : mesh.coordinates().subspan(node * width, width)) {
        bits = ((bits ^ (bits >> 32U)) + 1) * 0x9E3779B97F4A7C15ULL;
        sums[0] += x * (0x1p-31 * static_cast<double>(bits >> 32U) - 1);
        sums[1] += std::abs(x);
      }
    }
  }
  std::array result{static_cast<double>(sums[0]), static_cast<double>(sums[1])};
  mesh.comm().reduce(result);
  return result;
}

/// Calls `visit(element, places)` for each element that gives a node its value.
template <class Visit>
void for_each_giver(const NodeSources& sources, const Visit& visit) {
  for (const NodeSources::Source& source : sources.sources()) {
    const std::size_t dofs = source.dofs.size();
    for (std::size_t i = 0; i < source.elements.size(); ++i) {
      visit(source.elements[i], std::span(source.places).subspan(i * dofs, dofs));
    }
  }
}

/// The values that one element gives.
struct Run {
  std::int64_t element = 0;  ///< In the whole mesh.
  std::int64_t count = 0;
  std::int64_t rank = 0;
  std::int64_t start = 0;  ///< Among the field's in the file.
};

/// On rank 0, the runs of each rank in turn.
std::vector<Run> gather_runs(const FieldLayout& field, const NodeSources& sources) {
  const Mesh& mesh = field.map->mesh();
  std::vector<Run> runs;
  for_each_giver(sources, [&](std::int32_t element, std::span<const std::int32_t> places) {
    const std::int64_t nodes = std::ssize(places) - std::ranges::count(places, -1);
    runs.push_back({mesh.whole_element(element), nodes * field.components, mesh.comm().rank()});
  });
  runs = mesh.comm().gather(runs);
  std::vector<std::int64_t> starts(runs.empty() ? 0 : mesh.whole_element_count());
  for (const Run& run : runs) starts[run.element] = run.count;
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::int64_t{0});
  for (Run& run : runs) run.start = starts[run.element];
  return runs;
}

/// On rank 0, the bytes of a field's values.
std::string gather_field(const FieldLayout& field, const NodeSources& sources,
                         std::span<const double> vector) {
  std::vector<double> values;
  std::vector<double> own;
  for_each_giver(sources, [&](std::int32_t element, std::span<const std::int32_t> places) {
    own.clear();
    for (const std::int32_t node : field.map->nodes(element)) {
      std::copy_n(&vector[field.entry(node)], field.components, std::back_inserter(own));
    }
    field.map->to_element(element, own);
    for (std::size_t dof = 0; dof < places.size(); ++dof) {
      if (places[dof] < 0) continue;
      std::copy_n(&own[dof * field.components], field.components, std::back_inserter(values));
    }
  });
  values = field.map->mesh().comm().gather(values);
  std::string bytes(values.size() * sizeof(double), 0);
  const double* next = values.data();
  for (const Run& run : gather_runs(field, sources)) {
    std::memcpy(&bytes[run.start * sizeof(double)], next, run.count * sizeof(double));
    next += run.count;
  }
  return bytes;
}

/// The reverse.
std::vector<double> scatter_field(const FieldLayout& field, const NodeSources& sources,
                                  std::string_view bytes, const std::string& path) {
  const Comm& comm = field.map->mesh().comm();
  const std::vector<Run> runs = gather_runs(field, sources);
  std::vector<std::vector<double>> outgoing(comm.size());
  comm::together(comm, [&] {
    std::size_t count = 0;
    for (const Run& run : runs) count += run.count;
    require(
        count * sizeof(double) == bytes.size(),
        "'{}' has {} values of a field that has {} here, so its elements are joined differently",
        path, bytes.size() / sizeof(double), count);
    for (const Run& run : runs) {
      std::vector<double>& to = outgoing[run.rank];
      to.resize(to.size() + run.count);
      std::memcpy(&to[to.size() - run.count], &bytes[run.start * sizeof(double)],
                  run.count * sizeof(double));
    }
  });
  const std::vector<double> values = std::move(comm.exchange(outgoing)[0]);
  const std::size_t width = field.components;
  std::vector<double> result(sources.nodes().size() * width);
  std::vector<double> own;
  const double* next = values.data();
  for_each_giver(sources, [&](std::int32_t element, std::span<const std::int32_t> places) {
    own.assign(places.size() * width, 0);
    for (std::size_t dof = 0; dof < places.size(); ++dof) {
      if (places[dof] >= 0)
        std::copy_n(std::exchange(next, next + width), width, &own[dof * width]);
    }
    field.map->from_element(element, own);
    for (std::size_t dof = 0; dof < places.size(); ++dof) {
      if (places[dof] >= 0) std::copy_n(&own[dof * width], width, &result[places[dof] * width]);
    }
  });
  sources.share(result, width);
  return result;
}

/// The bytes of each field, once all before them has been checked.
std::vector<std::string_view> open(const std::string& path, std::string_view file,
                                   const SpaceState& space, const std::array<double, 2>& sums) {
  if (!file.substr(std::min<std::size_t>(8, file.size())).starts_with(signature)) {
    fail(ErrorKind::io, "'{}' is not a function that Kiln has saved", path);
  }
  std::optional<RecordReader> record = RecordReader::open(file);
  if (!record) fail(ErrorKind::io, "'{}' is cut short or damaged", path);
  record->text();
  if (const std::uint64_t found = record->number(); found != version) {
    fail(ErrorKind::io, "'{}' has version {} of the format, but this Kiln reads version {}", path,
         found, version);
  }
  const std::uint64_t elements = record->number();
  require(std::cmp_equal(elements, space.mesh().whole_element_count()),
          "'{}' was saved on another mesh: that had {} elements, and this has {}", path, elements,
          space.mesh().whole_element_count());
  require(std::abs(std::bit_cast<double>(record->number()) - sums[0]) <= 1e-14 * sums[1],
          "'{}' was saved on another mesh: its elements lie elsewhere, or are in another order",
          path);
  const std::string_view fields = record->text();
  require(fields == describe_fields(space),
          "'{}' holds a function of the element '{}', not '{}'; load it into such a space, and "
          "interpolate from there",
          path, fields, describe_fields(space));
  std::vector<std::string_view> bytes(space.fields.size());
  for (std::string_view& field : bytes) field = record->text();
  return bytes;
}

}  // namespace

std::string save_function(const SpaceState& space, std::span<const NodeSources> sources,
                          std::span<const double> vector) {
  const Mesh& mesh = space.mesh();
  RecordWriter record;
  record.text(signature).number(version).number(mesh.whole_element_count());
  record.number(std::bit_cast<std::uint64_t>(fingerprint(mesh)[0])).text(describe_fields(space));
  for (std::size_t f = 0; f < sources.size(); ++f) {
    record.text(gather_field(space.fields[f], sources[f], vector));
  }
  return mesh.comm().rank() == 0 ? record.sealed() : "";
}

std::vector<std::vector<double>> load_function(std::string_view file, const std::string& path,
                                               const SpaceState& space,
                                               std::span<const NodeSources> sources) {
  const Comm& comm = space.mesh().comm();
  const std::array<double, 2> sums = fingerprint(space.mesh());
  std::vector<std::string_view> bytes(sources.size());
  comm::together(comm, [&] {
    if (comm.rank() == 0) bytes = open(path, file, space, sums);
  });
  std::vector<std::vector<double>> fields;
  for (std::size_t f = 0; f < sources.size(); ++f) {
    fields.push_back(scatter_field(space.fields[f], sources[f], bytes[f], path));
  }
  return fields;
}

}  // namespace kiln::fem
