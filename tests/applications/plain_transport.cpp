#include "applications/plain_transport.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace kiln::test {
namespace {

using std::numbers::pi;

std::string list(const double* values, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format("{}{}", i == 0 ? "[" : ", ", values[i]);
  return text + "]";
}

}  // namespace

PlainTransport::PlainTransport(unsigned seed, std::array<int, 3> zones, int groups, int order)
    : zones_(zones), groups_(groups), order_(order), materials_(4) {
  std::mt19937 engine(seed);
  const auto between = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(engine()) * 0x1p-32;
  };
  for (Material& material : materials_) {
    for (int g = 0; g < groups; ++g) {
      material.total.push_back(between(1, 2));
      material.source.push_back(between(0, 1));
    }
    for (int i = 0; i < (order + 1) * groups * groups; ++i) {
      material.scattering.push_back((i < groups * groups ? between(0, 0.9) : between(-0.2, 0.3)) /
                                    groups);
    }
    const bool is_domain = &material == &materials_.back();
    for (int axis = 0; axis < 3; ++axis) {
      material.low[axis] = is_domain ? -1 : between(-1.2, 0.3);
      material.high[axis] = is_domain ? 1 + axis : between(0.5, 1.2 + axis);
    }
  }
  // Four Gauss points in the cosine along z, by four azimuths.
  for (const double side : {-1, 1}) {
    const double cosine = std::sqrt(3.0 / 7 + side * 2 / 7 * std::sqrt(1.2));
    const double sine = std::sqrt(1 - cosine * cosine);
    for (int i = 0; i < 8; ++i) {
      const double azimuth = (i % 4 + 0.5) * pi / 2;
      rays_.push_back(
          {{sine * std::cos(azimuth), sine * std::sin(azimuth), i < 4 ? cosine : -cosine},
           (18 - side * std::sqrt(30.0)) / 36 * pi / 2});
    }
  }
}

std::string PlainTransport::options() const {
  return fmt::format("--zones {},{},{} --quad 4:4 --legendre {} --materials", zones_[0], zones_[1],
                     zones_[2], order_);
}

std::string PlainTransport::materials() const {
  std::string sections;
  std::string boxes;
  std::string box;
  for (std::size_t m = 0; m < materials_.size(); ++m) {
    const Material& material = materials_[m];
    std::string matrices;
    for (int row = 0; row < (order_ + 1) * groups_; ++row) {
      matrices += row == 0 ? "[[" : row % groups_ == 0 ? "],\n[" : ",";
      matrices += list(&material.scattering[row * groups_], groups_);
    }
    sections += fmt::format(R"({}{{"name": "m{}", "total": {}, "source": {}, "scattering": {}]]}})",
                            m == 0 ? "" : ",\n", m, list(material.total.data(), groups_),
                            list(material.source.data(), groups_), matrices);
    boxes += (m > 1 ? ",\n" : "") + box;
    box = fmt::format(R"({{"material": "m{}", "min": {}, "max": {}}})", m,
                      list(material.low.data(), 3), list(material.high.data(), 3));
  }
  return fmt::format(
      R"({{"version": 1, "groups": {}, "materials": [{}], "boxes": [{}], "domain": {}}})", groups_,
      sections, boxes, box);
}

PlainTransport::Material PlainTransport::material_of(int zone) const {
  const std::array<int, 3> at{zone % zones_[0], zone / zones_[0] % zones_[1],
                              zone / zones_[0] / zones_[1]};
  Material mean{std::vector<double>(groups_), std::vector<double>(groups_),
                std::vector<double>(materials_[0].scattering.size())};
  // Between the faces of all the boxes, a cell of the zone holds one material.
  std::array<std::vector<double>, 3> cuts;
  for (int axis = 0; axis < 3; ++axis) {
    const double width = (2.0 + axis) / zones_[axis], low = -1 + width * at[axis];
    for (const Material& material : materials_) {
      for (const double face : {material.low[axis], material.high[axis]}) {
        cuts[axis].push_back(std::clamp(face, low, low + width));
      }
    }
    std::ranges::sort(cuts[axis]);
  }
  const std::size_t count = cuts[0].size() - 1;
  for (std::size_t cell = 0; cell < count * count * count; ++cell) {
    const std::array<std::size_t, 3> index{cell % count, cell / count % count,
                                           cell / count / count};
    for (const Material& material : materials_) {
      bool is_inside = true;
      double share = 1;
      for (int axis = 0; axis < 3; ++axis) {
        const double from = cuts[axis][index[axis]], to = cuts[axis][index[axis] + 1];
        const double x = (from + to) / 2;
        share *= (to - from) * zones_[axis] / (2.0 + axis);
        is_inside = is_inside && material.low[axis] < x && x < material.high[axis];
      }
      if (!is_inside) continue;
      for (const auto part : {&Material::total, &Material::source, &Material::scattering}) {
        for (std::size_t i = 0; i < (mean.*part).size(); ++i)
          (mean.*part)[i] += (material.*part)[i] * share;
      }
      break;
    }
  }
  return mean;
}

std::vector<double> PlainTransport::emission(const Material& material,
                                             const std::vector<double>& psi) const {
  std::vector<double> result;
  for (const Ray& out : rays_) {
    std::vector<double> sums = material.source;
    for (std::size_t ray = 0; ray < rays_.size(); ++ray) {
      const auto& [in, weight] = rays_[ray];
      const double cosine = in[0] * out.along[0] + in[1] * out.along[1] + in[2] * out.along[2];
      double legendre = 1;
      double earlier = 0;
      const double* section = material.scattering.data();
      for (int n = 0; n <= order_; ++n) {
        const double share = (2 * n + 1) / (4 * pi) * weight * legendre;
        for (int i = 0; i < groups_ * groups_; ++i) {
          sums[i / groups_] += share * *section++ * psi[ray * groups_ + i % groups_];
        }
        const double next = ((2 * n + 1) * cosine * legendre - n * earlier) / (n + 1);
        earlier = legendre;
        legendre = next;
      }
    }
    result.insert(result.end(), sums.begin(), sums.end());
  }
  return result;
}

void PlainTransport::sweep(int unknown, const std::vector<Material>& materials, Flux& flux) const {
  const std::array<double, 3>& along = rays_[unknown / groups_].along;
  const std::array<int, 3> strides{1, zones_[0], zones_[0] * zones_[1]};
  std::vector<std::array<double, 3>> leaving(flux.size());
  for (int visit = 0; visit < std::ssize(flux); ++visit) {
    int zone = 0;
    std::array<double, 3> entering{};
    double gain = 0;
    double loss = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int depth = visit / strides[axis] % zones_[axis];
      zone += strides[axis] * (along[axis] > 0 ? depth : zones_[axis] - 1 - depth);
      if (depth > 0) entering[axis] = leaving[visit - strides[axis]][axis];
      const double rate = 2 * std::abs(along[axis]) * zones_[axis] / (2 + axis);
      gain += rate * entering[axis];
      loss += rate;
    }
    double& psi = flux[zone][unknown];
    psi = (psi + gain) / (loss + materials[zone].total[unknown % groups_]);
    for (int axis = 0; axis < 3; ++axis) leaving[visit][axis] = 2 * psi - entering[axis];
  }
}

std::vector<double> PlainTransport::solve(int iterations) const {
  const int count = zones_[0] * zones_[1] * zones_[2];
  const int unknowns = static_cast<int>(rays_.size()) * groups_;
  std::vector<Material> materials(count);
  for (int zone = 0; zone < count; ++zone) materials[zone] = material_of(zone);
  Flux flux(count, std::vector<double>(unknowns));
  for (int i = 0; i < iterations; ++i) {
    for (int zone = 0; zone < count; ++zone) flux[zone] = emission(materials[zone], flux[zone]);
    for (int unknown = 0; unknown < unknowns; ++unknown) sweep(unknown, materials, flux);
  }
  std::vector<double> scalar(count * groups_);
  for (int zone = 0; zone < count; ++zone) {
    for (int i = 0; i < unknowns; ++i) {
      scalar[zone * groups_ + i % groups_] += rays_[i / groups_].weight * flux[zone][i];
    }
  }
  return scalar;
}

}  // namespace kiln::test
