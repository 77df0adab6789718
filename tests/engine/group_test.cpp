// The threads that the `lines` schedule gives to a form's components, against the unfused steps.
#include "common/devices.hpp"
#include "engine/reference.hpp"
#include "kiln/cg.hpp"
#include "kiln/fem/assemble.hpp"

namespace kiln::test {
namespace {

Operator operator_of(const fe::Form& form, Schedule schedule) {
  const fe::Matrix matrix(form, {fe::Storage::linearisation, {.tuning = {schedule}}});
  return matrix.engine().parts().front();
}

bool has_text(const Operator& a, std::string_view text) {
  return a.source().text.find(text) != std::string::npos;
}

class Groups : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    if (!device().info().is_gpu && GetParam() != "cpu") GTEST_SKIP() << "run on cpu and on GPUs";
  }

  [[nodiscard]] fe::FunctionSpace vectors(const Mesh& mesh, int order) const {
    return {mesh, fe::lagrange(order, {mesh.dimension()}), {.device = device()}};
  }

  Operator check(const fe::Form& form, Schedule schedule) {
    Operator a = operator_of(form, schedule);
    const Vector host_x = random_vector(a.input_size(), 1);
    Vector expected = applied(operator_of(form, Schedule::unfused), host_x);
    const auto x = device().upload(host_x);
    const auto y = poisoned(device(), a.output_size());
    a.apply(x, y);
    EXPECT_LT(relative_error(y.download(), expected), 1e-12);
    a.apply_add(x, y);
    for (double& entry : expected) entry *= 2;
    EXPECT_LT(relative_error(y.download(), expected), 1e-12);
    return a;
  }
};
KILN_ON_EVERY_BACKEND(Groups);

TEST_P(Groups, GiveComponentsThatAreAlikeAThreadEach) {
  const fe::FunctionSpace space = vectors(bent_box(3), 3);
  const fe::Function wind(space);
  wind.values().write(random_vector(wind.values().size(), 2));
  const fe::Expr u = trial(space), v = fe::test(space);
  const fe::Form advection = dot(dot(grad(u), wind), v) * fe::dx.with_rule(15);
  EXPECT_TRUE(has_text(check(advection, Schedule::lines), "SPREAD 3"));
}

TEST_P(Groups, SumTheEnergyOfEachComponentOnce) {
  const fe::FunctionSpace space = vectors(bent_box(3), 2);
  const fe::Expr u = trial(space), v = fe::test(space);
  for (const fe::Measure& rule : {fe::dx.with_rule(11), fe::dx.with_rule(3, fe::Scheme::lobatto)}) {
    const Operator a = check((1e-3 * inner(grad(u), grad(v)) + dot(u, v)) * rule, Schedule::lines);
    EXPECT_TRUE(has_text(a, "SPREAD 3"));
    const Vector expected = random_vector(a.input_size(), 3);
    const auto x = device().upload(Vector(expected.size()));
    ConjugateGradient(a).solve(device().upload(applied(a, expected)), x, {.rtol = 1e-12});
    EXPECT_LT(relative_error(x.download(), expected), 1e-7);
  }
}

TEST_P(Groups, KeepTogetherComponentsThatDifferOrMix) {
  const fe::FunctionSpace space = vectors(bent_box(3), 2);
  const fe::Expr u = trial(space), v = fe::test(space);
  for (const fe::Expr& extra : {u[2] * v[2], u[0] * v[1] + u[1] * v[2] + u[2] * v[0],
                                (u[0] + u[1] + u[2]) * (v[0] + v[1] + v[2])}) {
    const fe::Form form = (dot(u, v) + extra) * fe::dx.with_rule(15);
    EXPECT_TRUE(has_text(operator_of(form, Schedule::lines), "SPREAD 1"));
  }
}

}  // namespace
}  // namespace kiln::test
