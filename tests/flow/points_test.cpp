// The `points` schedule, which heavy operators of order 1 get on a GPU, against the unfused steps.
#include <cmath>

#include "common/devices.hpp"
#include "kiln/operator.hpp"

namespace kiln::test {
namespace {

constexpr const char* mixing = R"(
inline void mix(const real* u, const real* du, const real* dx, const real* data, const real* weight,
                real* v, real* dv, real* kept) {
  for (int c = 0; c < 2; ++c) v[c] = weight[0] * u[1 - c] + data[0] * du[c];
  for (int k = 0; k < 2 * D; ++k) dv[k] = du[k] * data[0] + (1 + k) * u[k % 2] * dx[k % (D * D)];
  kept[0] = du[2 * D - 1];
})";

void expect_same_as_unfused(const Device& device, const Mesh& box, const Quadrature& rule,
                            const std::string& settings) {
  SCOPED_TRACE(settings);
  const Mesh mesh = box.moved([](const Position& p) {
    return Position{p[0] + p[1] * p[1], p[1] * (1 + p[2]), p[2]};
  });
  const auto waves = [](std::size_t size) {
    std::vector<double> values(size);
    for (std::size_t i = 0; i < size; ++i) values[i] = std::sin(static_cast<double>(i * i));
    return values;
  };
  std::vector<std::vector<double>> results;
  for (const Device& where : {Device("check"), device}) {
    const Space space(where, mesh, number_nodes(mesh, 1), rule, 2);
    const Restriction layout =
        Restriction::element_local(where, space.basis(), mesh.element_count());
    const auto kept = where.allocate<double>(layout.size()),
               y = where.allocate<double>(space.size());
    const Tuning tuning = Tuning::parse(results.empty() ? "schedule=unfused" : settings);
    const Operator a({Source("mix.h", mixing), "mix", {.defines = {{"D", mesh.dimension()}}}},
                     {value(space), gradient(space), gradient(coordinates(where, mesh, rule)),
                      stored(PointData(layout, where.upload(waves(layout.size())))), weight()},
                     {value(space), gradient(space), stored(PointData(layout, kept))},
                     {.tuning = tuning});
    a.apply(where.upload(waves(space.size())), y);
    EXPECT_EQ(a.tuning().schedule, tuning.schedule);
    results.push_back(y.download());
    for (const double entry : kept.download()) results.back().push_back(entry);
  }
  for (std::size_t i = 0; i < results[0].size(); ++i)
    ASSERT_NEAR(results[1][i], results[0][i], 1e-13) << i;
}

TEST(PointsSchedule, HasNoRaceInAnySetting) {
  const Device check("check");
  expect_same_as_unfused(check, Mesh::box(3, 3), Quadrature::gauss(2), "schedule=points,batch=2");
  expect_same_as_unfused(check, Mesh::box(1, 3, 1), Quadrature::lobatto(2),
                         "schedule=points,batch=2");
  expect_same_as_unfused(check, Mesh::box(3, 3, 3), Quadrature::gauss(2),
                         "schedule=points,batch=4,prefetch=0");
}

class PointsScheduleOn : public DeviceTest {};
KILN_ON_EVERY_BACKEND(PointsScheduleOn);

TEST_P(PointsScheduleOn, AgreesWithTheUnfusedSteps) {
  expect_same_as_unfused(device(), Mesh::box(3, 2, 3), Quadrature::gauss(2), "schedule=points");
}

}  // namespace
}  // namespace kiln::test
