#include "kiln/fem/function.hpp"

#include <algorithm>
#include <limits>

#include "comm/together.hpp"
#include "fem/interpolation.hpp"
#include "fem/sampler.hpp"
#include "fem/saved_function.hpp"
#include "fem/symbols.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"

namespace kiln::fe {
namespace {

Buffer<double> zeros(const FunctionSpace& space) {
  Buffer<double> values = space.device().allocate<double>(space.vector_size());
  values.zero();
  return values;
}

std::vector<fem::NodeSources> sources_of(const fem::SpaceState& space) {
  std::vector<fem::NodeSources> sources;
  sources.reserve(space.fields.size());
  for (const fem::FieldLayout& field : space.fields) {
    sources.emplace_back(field, space.joined, fem::patches_of(space.mesh()));
  }
  return sources;
}

/// Sets each field of a function from its entries, which are [node][component].
void assign(const Function& function, const std::vector<std::vector<double>>& fields) {
  for (std::size_t f = 0; f < fields.size(); ++f) {
    const fem::FieldLayout& field = function.space().state().fields[f];
    if (field.components == field.stride) {
      function.values().slice(field.offset, fields[f].size()).write(fields[f]);
      continue;
    }
    std::vector<double> all = function.values().download();
    for (std::int32_t node = 0; node < std::ssize(fields[f]); ++node) {
      all[field.entry(node)] = fields[f][node];
    }
    function.values().write(all);
  }
}

/// `probe`, where each rank has points of its own.
std::vector<double> probe_own(const Expr& value, const Comm& comm,
                              std::span<const Position> points) {
  const std::vector<double> all =
      probe(value, comm.all_gather(std::vector(points.begin(), points.end())));
  const std::ptrdiff_t width = std::ssize(value.entries());
  const auto first = all.begin() + comm.total_before(std::ssize(points)) * width;
  return {first, first + std::ssize(points) * width};
}

}  // namespace

Function::Function(const FunctionSpace& space, std::string name)
    : Function(space, zeros(space), std::move(name)) {}

Function::Function(const FunctionSpace& space, Buffer<double> values, std::string name)
    : space_(space) {
  require(values.size() == space.vector_size(),
          "a function of this space has {} values on this rank, not {}", space.vector_size(),
          values.size());
  if (!values.empty()) {
    require(values.device() == space.device(), "the space is on device {}, but the values on {}",
            space.device().name(), values.device().name());
  }
  symbol_ = std::make_shared<const fem::FunctionSymbol>(space, std::move(values), std::move(name));
}

const FunctionSpace& Function::space() const noexcept { return space_; }
const Buffer<double>& Function::values() const noexcept { return symbol_->values; }
const std::string& Function::name() const noexcept { return symbol_->name; }

Function Function::sub(int index) const { return {symbol_, space_.sub(index)}; }

Function::operator Expr() const { return fem::expr_in(space_, symbol_); }

Function Function::copy() const {
  Function result(space_.collapsed(), name());
  const fem::FieldLayout& field = space_.state().fields[0];
  if (field.components == field.stride) {
    result.values().copy_from(values().slice(field.offset, result.values().size()));
    return result;
  }
  const std::vector<double> all = values().download();
  std::vector<double> own;
  for (const std::int32_t entry : space_.entries()) own.push_back(all[entry]);
  result.values().write(own);
  return result;
}

void Function::interpolate(const Expr& value) const {
  const fem::SpaceState& space = space_.state();
  constexpr std::string_view what = "the value to interpolate";
  std::vector<std::vector<form::Scalar>> entries;
  entries.reserve(space.fields.size());
  for (int f = 0; f < std::ssize(space.fields); ++f) {
    entries.push_back(fem::entries_for(space, f, value, what));
  }
  if (const auto& other = value.scope().domain; other && other != space.domain) {
    std::vector<form::Scalar> all;
    for (const auto& part : entries) all.insert(all.end(), part.begin(), part.end());
    return interpolate_from([&](std::span<const Position> places) {
      return probe_own({space.shape, all, value.scope()}, fem::domain_of(*other).mesh().comm(),
                       places);
    });
  }
  const std::vector<fem::NodeSources> sources = sources_of(space);
  std::vector<std::vector<double>> fields;
  for (std::size_t f = 0; f < sources.size(); ++f) {
    fields.push_back(fem::interpolate(space.domain, space.fields[f], sources[f], entries[f], what));
  }
  assign(*this, fields);
}

void Function::interpolate_from(const fem::ValuesAt& values) const {
  assign(*this, fem::interpolate(space_.state(), sources_of(space_.state()), values));
}

std::vector<double> Function::at(const Position& point) const { return probe(*this, {&point, 1}); }

std::string Function::to_bytes() const {
  return fem::save_function(space_.state(), sources_of(space_.state()), values().download());
}

void Function::from_bytes(std::string_view bytes, const std::string& name) const {
  assign(*this, fem::load_function(bytes, name, space_.state(), sources_of(space_.state())));
}

void Function::save(const std::string& path) const {
  const Comm& comm = space_.mesh().comm();
  const std::string bytes = to_bytes();
  comm::together(comm, [&] {
    if (comm.rank() == 0) write_file(path, bytes);
  });
}

void Function::load(const std::string& path) const {
  const Comm& comm = space_.mesh().comm();
  std::string bytes;
  comm::together(comm, [&] {
    if (comm.rank() == 0) bytes = read_file(path);
  });
  from_bytes(bytes, path);
}

std::vector<double> probe(const Expr& value, std::span<const Position> points) {
  const auto domain = fem::mesh_of(value, "an expression to probe");
  const Mesh& mesh = domain->mesh();
  const Comm& comm = mesh.comm();
  const Locator& locator = domain->locator();
  std::vector<Location> locations(points.size());
  constexpr double nowhere = std::numeric_limits<double>::infinity();
  std::vector<double> distances(points.size(), nowhere);
  in_parallel(std::ssize(points), 256, [&](std::size_t first, std::size_t end) {
    for (std::size_t p = first; p < end; ++p) {
      const std::optional<Location> found = locator.find(points[p]);
      if (found) distances[p] = (locations[p] = *found).distance;
    }
  });

  // The lowest of the ranks that come nearest to a point gives its value.
  std::vector<double> least = distances;
  comm.reduce(least, Comm::Op::min);
  std::vector<std::int64_t> ranks(points.size());
  for (std::size_t p = 0; p < points.size(); ++p) {
    if (least[p] == nowhere) {
      fail(ErrorKind::invalid_argument, "the point {} lies outside the mesh",
           fem::describe(points[p]));
    }
    ranks[p] = distances[p] == least[p] ? comm.rank() : comm.size();
  }
  comm.reduce(ranks, Comm::Op::min);

  const std::size_t width = value.entries().size();
  std::vector<double> values(points.size() * width);
  comm::together(comm, [&] {
    const fem::Sampler sampler(domain, value.entries());
    in_parallel(std::ssize(points), 64, [&](std::size_t first, std::size_t end) {
      for (std::size_t p = first; p < end; ++p) {
        if (ranks[p] != comm.rank()) continue;
        const Location& at = locations[p];
        const fem::Patch cell{mesh.shape(at.element), mesh.dimension(), 0, {at.element}};
        std::ranges::copy(sampler.values(cell, {&at.reference, 1}), &values[p * width]);
      }
    });
  });
  comm.reduce(values);
  return values;
}

}  // namespace kiln::fe
