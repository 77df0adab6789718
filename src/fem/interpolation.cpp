#include "fem/interpolation.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "comm/together.hpp"
#include "element/interpolator.hpp"
#include "fem/sampler.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::fem {
namespace {

using Source = NodeSources::Source;
using Batch = Sampler::Batch;

/// What the DoFs of one source are taken from.
struct Functionals {
  Functionals(const fe::Element& element, const std::vector<int>& dofs) {
    const std::vector<fe::Point>& all = element.interpolation_points();
    if (element.mapping() == fe::Mapping::identity) {
      for (const int dof : dofs) points.push_back(all[dof]);
      return;
    }
    const DenseMatrix whole = element.interpolation_matrix();
    const int count = static_cast<int>(all.size());
    std::vector<int> columns;
    for (int p = 0; p < count; ++p) {
      const auto is_used = [&](int dof) {
        bool is_weighted = false;
        for (int c = p; c < whole.columns; c += count) is_weighted |= whole(dof, c) != 0;
        return is_weighted;
      };
      if (std::ranges::none_of(dofs, is_used)) continue;
      columns.push_back(p);
      points.push_back(all[p]);
    }
    DenseMatrix part{
        {}, static_cast<int>(dofs.size()), element.components() * static_cast<int>(columns.size())};
    for (const int dof : dofs) {
      for (int c = 0; c < element.components(); ++c) {
        for (const int p : columns) part.entries.push_back(whole(dof, c * count + p));
      }
    }
    moments.emplace(std::move(part));
  }

  std::vector<fe::Point> points;
  std::optional<fe::Interpolator> moments;  ///< None if the DoFs are the values.
};

/// Turns the values at a source's points into its nodes' entries.
class Taker {
 public:
  Taker(const FieldLayout& field, const Source& source, std::span<double> result,
        std::string_view what)
      : field_(field),
        source_(source),
        element_(field.map->element(source.shape)),
        functionals_(element_, source.dofs),
        result_(result),
        what_(what) {}

  [[nodiscard]] const std::vector<fe::Point>& points() const { return functionals_.points; }

  /// `value(entry, point, i)` is of the batch's element i. Its entries from `pull` on are the
  /// matrix that pulls a vector back.
  template <class Value>
  void take(const Batch& batch, std::size_t pull, const Value& value) const {
    const auto checked = [&](int entry, std::size_t point, std::size_t i) {
      const double number = value(entry, point, i);
      check_finite(number, field_.map->mesh(), source_.elements[batch.first + i], points()[point],
                   what_);
      return number;
    };
    if (functionals_.moments) return take_moments(batch, pull, checked);
    for (std::size_t i = 0; i < batch.count; ++i) {
      for (std::size_t p = 0; p < batch.points; ++p) {
        const std::int32_t place = source_.places[(batch.first + i) * batch.points + p];
        for (int c = 0; c < field_.components && place >= 0; ++c) {
          result_[std::size_t{1} * place * field_.components + c] = checked(c, p, i);
        }
      }
    }
  }

 private:
  template <class Value>
  void take_moments(const Batch& batch, std::size_t pull, const Value& value) const {
    std::vector<double> pulled(element_.components() * batch.points * batch.count);
    auto next = pulled.begin();
    for (int axis = 0; axis < element_.components(); ++axis, pull += field_.value_size) {
      for (std::size_t p = 0; p < batch.points; ++p) {
        for (std::size_t i = 0; i < batch.count; ++i, ++next) {
          for (int c = 0; c < field_.value_size; ++c)
            *next += batch(pull + c, p, i) * value(c, p, i);
        }
      }
    }
    const std::vector<int>& dofs = source_.dofs;
    std::vector<double> moments(dofs.size() * batch.count);
    (*functionals_.moments)(pulled.data(), batch.count, moments.data());
    std::vector<double> own(element_.dof_count());
    for (std::size_t i = 0; i < batch.count; ++i) {
      for (std::size_t j = 0; j < dofs.size(); ++j) own[dofs[j]] = moments[j * batch.count + i];
      field_.map->from_element(source_.elements[batch.first + i], own);
      for (std::size_t j = 0; j < dofs.size(); ++j) {
        const std::int32_t place = source_.places[(batch.first + i) * dofs.size() + j];
        if (place >= 0) result_[place] = own[dofs[j]];
      }
    }
  }

  const FieldLayout& field_;
  const Source& source_;
  const fe::Element& element_;
  Functionals functionals_;
  std::span<double> result_;
  std::string_view what_;
};

fe::Mapping mapping_of(const FieldLayout& field) {
  if (!field.map->has_rows()) return fe::Mapping::identity;
  const bool is_nedelec = field.map->options().family == fe::Family::nedelec;
  return is_nedelec ? fe::Mapping::covariant : fe::Mapping::contravariant;
}

std::vector<Position> places_of(const SpaceState& space, std::span<const NodeSources> sources) {
  const Mesh& mesh = space.mesh();
  const Sampler sampler(space.domain,
                        form::expr_of(form::Geometric::coordinates, space.domain).entries());
  std::vector<Position> places;
  for (int field = 0; field < std::ssize(sources); ++field) {
    for (const Source& source : sources[field].sources()) {
      const Functionals functionals(space.element(field, source.shape), source.dofs);
      const std::vector<double> coordinates = sampler.values(source, functionals.points);
      for (std::size_t i = 0; i < coordinates.size(); i += mesh.space_dimension()) {
        Position place = mesh.offset();
        std::copy_n(&coordinates[i], mesh.space_dimension(), place.begin());
        places.push_back(place);
      }
    }
  }
  return places;
}

}  // namespace

void check_finite(double value, const Mesh& mesh, std::int32_t element, const fe::Point& point,
                  std::string_view what) {
  if (std::isfinite(value)) return;
  fail(ErrorKind::invalid_argument, "{} is not finite at {}, in element {}", what,
       describe(mesh.position(element, point)), mesh.element_tag(element));
}

std::vector<form::Scalar> entries_for(const SpaceState& space, int field, const fe::Expr& value,
                                      std::string_view what) {
  const FieldLayout& layout = space.fields[field];
  if (value.shape().empty()) return std::vector(layout.value_size, value.entries()[0]);
  require(value.shape() == space.shape, "{} is {}, but the space's functions are each {}", what,
          form::describe(value.shape()), form::describe(space.shape));
  const auto first = value.entries().begin() + layout.first_value - space.fields[0].first_value;
  return {first, first + layout.value_size};
}

std::vector<double> interpolate(const std::shared_ptr<const MeshDomain>& domain,
                                const FieldLayout& field, const NodeSources& sources,
                                std::vector<form::Scalar> entries, std::string_view what) {
  std::vector<double> result(sources.nodes().size() * field.components);
  if (std::ranges::all_of(entries, form::is_zero)) return result;
  comm::together(domain->mesh().comm(), [&] {
    const Sampler sampler(domain, std::move(entries), mapping_of(field));
    for (const Source& source : sources.sources()) {
      const Taker taker(field, source, result, what);
      sampler.run(source, taker.points(),
                  [&](const Batch& batch) { taker.take(batch, field.value_size, batch); });
    }
  });
  sources.share(result, field.components);
  return result;
}

std::vector<std::vector<double>> interpolate(const SpaceState& space,
                                             std::span<const NodeSources> sources,
                                             const ValuesAt& values) {
  const std::vector<Position> places = places_of(space, sources);
  const std::size_t width = form::entry_count(space.shape);
  std::vector<std::vector<double>> results;
  comm::together(space.mesh().comm(), [&] {
    const std::vector<double> given = values(places);
    require(given.size() == places.size() * width,
            "{} numbers were given for {} places, but the space's functions are each {}",
            given.size(), places.size(), form::describe(space.shape));
    std::size_t first = 0;
    for (std::size_t f = 0; f < sources.size(); ++f) {
      const FieldLayout& field = space.fields[f];
      const std::size_t shift = field.first_value - space.fields[0].first_value;
      results.emplace_back(sources[f].nodes().size() * field.components);
      const Sampler sampler(space.domain, {}, mapping_of(field));
      for (const Source& source : sources[f].sources()) {
        const Taker taker(field, source, results.back(), "the value to interpolate");
        sampler.run(source, taker.points(), [&](const Batch& batch) {
          taker.take(batch, 0, [&](int entry, std::size_t point, std::size_t i) {
            return given[(first + (batch.first + i) * batch.points + point) * width + shift +
                         entry];
          });
        });
        first += source.elements.size() * taker.points().size();
      }
    }
  });
  for (std::size_t f = 0; f < sources.size(); ++f) {
    sources[f].share(results[f], space.fields[f].components);
  }
  return results;
}

}  // namespace kiln::fem
