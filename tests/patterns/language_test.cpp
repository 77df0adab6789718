// What a body may hold, and the errors for what it may not.
#include <cmath>
#include <cstdlib>
#include <numbers>

#include "patterns/common.hpp"

// clang-format off
namespace physics {
KILN_DECLARE(
  using real = float;
  constexpr int axes = 3;
  enum Kind { light, heavy };
  enum class Phase { p, q = 3, r };
  struct Particle { real velocity[axes]; Kind kind; };
  struct Tagged { enum Kind kind; double weight; };
  inline real mass(const Particle& p) { return p.kind == heavy ? 4 : 1; }
  inline real energy(const Particle& p) {
    real sum = 0;
    for (int d = 0; d < axes; ++d) sum += p.velocity[d] * p.velocity[d];
    return mass(p) * sum / 2;
  }
  inline double trace(const kiln::View<const double, 2>& a) {
    double sum = 0;
    for (kiln::Index i = 0; i < a.extent(0); ++i) sum += a(i, i);
    return sum;
  }
  inline int calls = 0;
  template <class T, int N = axes> struct Vector { T at[N]; };
  template <class T, int N> T last(const Vector<T, N>& v) { return v.at[N - 1]; }
  template <class T> T half(T x) { return x / 2; }
  template <class T> T parity(T x) { return x % 2; }
)
}  // namespace physics

namespace coarse {
KILN_DECLARE(inline double floor(double x) { return 10 * std::floor(x / 10); })
}  // namespace coarse

#pragma pack(push, 1)
KILN_DECLARE(struct Packed { char tag; double value; };)
#pragma pack(pop)
// clang-format on

#define TWICE(x) (2 * (x))

namespace kiln::test {
namespace {

class Bodies : public PatternTest {};
KILN_ON_EVERY_BACKEND(Bodies);

TEST_P(Bodies, ShareDeclarationsWithTheHost) {
  using physics::Particle;
  const Particle extra{{0, 0, 2}, physics::light};
  const View<Particle> particles =
      view_of(std::vector<Particle>{{{1, 2, 2}, physics::heavy}, {{3, 4, 0}, physics::light}});
  const auto a =
      View<double, 2>::wrap(device().upload(std::vector{1.0, 2.0, 3.0, 40.0}), "a", {2, 2});
  const double total = parallel_reduce(
      2, Sum<double>(), KILN_LAMBDA((particles, extra, a), (std::size_t i, double& sum) {
        auto& p = particles(i);
        sum += physics::energy(p) + TWICE(physics::energy(extra)) +
               physics::trace(a) / static_cast<double>(a.size());
        double root = 9, other = 16;
        if (physics::Phase(4) == physics::Phase::r && extra.kind == physics::Kind::light)
          std::swap(root, other);
        sum += std::sqrt(root) * std::cos(std::numbers::pi);
      }));
  EXPECT_EQ(physics::energy(extra), 2);
  EXPECT_DOUBLE_EQ(total, 18 + 12.5 + 2 * (4 + 41 / 4.0 - 4));
}

TEST_P(Bodies, CopyStructsThatNameAnEnum) {
  const auto tagged =
      view_of(std::vector<physics::Tagged>{{physics::heavy, 2.5}, {physics::light, 0}});
  parallel_for(1, KILN_LAMBDA((tagged), (int i) { tagged(i + 1) = tagged(i); }));
  EXPECT_EQ(values_of(tagged)[1].weight, 2.5);
}

template <class T, int Count>
T sum_of_powers(const Device& device, T base) {
  return parallel_reduce(device, 1, Sum<T>(),
                         KILN_TEMPLATE_LAMBDA((T, Count), (base), (int, T& sum) {
                           T powers[Count] = {1};
                           for (int k = 1; k < Count; ++k) powers[k] = powers[k - 1] * base / T(2);
                           for (int k = 0; k < Count; ++k) sum += powers[k];
                         }));
}

TEST_P(Bodies, TakeTemplateParameters) {
  EXPECT_EQ((sum_of_powers<int, 3>(device(), 3)), 3);
  EXPECT_EQ((sum_of_powers<double, 4>(device(), 3)), 8.125);
}

TEST_P(Bodies, UseDeclaredTemplates) {
  const auto vectors = view_of(std::vector<physics::Vector<float>>{{{1, 2, 3}}});
  const auto body = KILN_LAMBDA((vectors), (int i, double& sum) {
    const physics::Vector<physics::Vector<unsigned, 1>, 2> nested{{{{4}}, {{50}}}};
    sum += physics::half(physics::last<float, physics::axes>(vectors(i))) + physics::half(301);
    if constexpr (physics::axes > 2) sum += (nested.at[1].at[0] >> 1) + 1000 * physics::parity(7);
  });
  EXPECT_EQ(parallel_reduce(1, Sum<double>(), body), 1.5 + 150 + 25 + 1000);
}

TEST_P(Bodies, TellQualifiedNamesFromLocalOnes) {
  const int axes = 100;
  const auto body = KILN_LAMBDA((axes), (int, double& sum) {
    using real = double;
    const int heavy = 20;
    real max = 2;
    max = std::max(max, 4.0) + std::max<double>(max, 5);
    const physics::real rounded = 16'777'217.0;
    sum += axes * physics::axes + heavy * physics::Kind::heavy + max + (rounded - 16'777'216.0);
    sum += 1000 * (coarse::floor(27.5) + std::floor(1.5)) + (std::size_t(2) > ::physics::axes);
  });
  EXPECT_EQ(parallel_reduce(device(), 1, Sum<double>(), body), 300 + 20 + 9 + 21'000);
}

double host_only(double x) { return x; }
int global = 0;

TEST(BrokenRules, AreQuotedAtTheMacrosLine) {
  const View<double> x(host_device(), "x", 1);
  const auto is_refused = [](int line, const auto& body, std::string_view words,
                             std::string_view quote) {
    const std::string place = "language_test.cpp:" + std::to_string(line) + ":";
    return fails_with([&] { parallel_for(host_device(), 1, body); }, {place, words, quote});
  };
#define REFUSED(words, quote, ...) \
  EXPECT_TRUE(is_refused(__LINE__, KILN_LAMBDA((x), (int i){__VA_ARGS__}), words, quote))
  REFUSED("not have 'host_only'", "x(i) = host_only(1);", x(i) = host_only(1););
  REFUSED("'global' is not declared", "x(i) = global;", x(i) = global;);
  REFUSED("'std::vector'", "std::vector<int> v(3)", std::vector<int> v(3); x(i) = v[0];);
  REFUSED("'throw'", "throw 1", if (x(i) < 0) throw 1;);
  REFUSED("'new'", "*new int", x(i) = *new int(1););
  REFUSED(
      "lambdas only", "auto f = [", auto f = [] { return 1; }; x(i) = f(););
  REFUSED("the view 'x'", "x.data()", x.data()[i] = 1;);
}

TEST(BrokenRules, IncludeVariablesAndStructsThatAKernelCannotShare) {
  struct Local {
    int value;
  };
  const Device& host = host_device();
  const View<Local> locals(host, "locals", 1);
  const View<Packed> packed(host, "packed", 1);
  EXPECT_TRUE(
      fails_with([&] { parallel_for(1, KILN_LAMBDA((locals), (int i) { locals(i).value = 1; })); },
                 {"language_test.cpp", "Local", "KILN_DECLARE"}));
  EXPECT_TRUE(
      fails_with([&] { parallel_for(1, KILN_LAMBDA((packed), (int i) { packed(i).tag = 1; })); },
                 {"'Packed' has 9 bytes", "it has 16"}));
  EXPECT_TRUE(
      fails_with([&] { parallel_for(host, 1, KILN_LAMBDA((), (int) { ++physics::calls; })); },
                 {"cannot share a variable", "inline int calls"}));
}

TEST(CheckDevice, NamesTheViewAndTheIndicesOfABadAccess) {
  const Device check("check");
  const View<double, 2> a(check, "pressure \"p\"", 3, 4);
  const View<double, 2> unset(check, "unset", {.is_zeroed = false}, 3, 4);
  // The offset of (3, 0) lies inside the column-major array.
  EXPECT_TRUE(
      fails_with([&] { parallel_for(3, KILN_LAMBDA((a), (int i) { a(i + 1, 0) = 1; })); },
                 {"language_test.cpp", "pressure \"p\"(3, 0)", "3 x 4", "a(i + 1, 0) = 1;"}));
  EXPECT_TRUE(fails_with([&] { parallel_for(3, KILN_LAMBDA((a), (int i) { a(1, 2) = i; })); },
                         {"race", "pressure \"p\"(1, 2)"}));
  EXPECT_TRUE(fails_with(
      [&] { parallel_for(1, KILN_LAMBDA((a, unset), (int i) { a(i, i) = unset(2, 3); })); },
      {"uninitialised", "unset(2, 3)"}));
  const Scratch<int> huge("huge", 1 << 20);
  EXPECT_TRUE(fails_with(
      [&] { parallel_for(check, Teams(1), KILN_LAMBDA((huge), (const Team&) { huge(0) = 1; })); },
      {"'huge'", "4194304 bytes"}));
  const Scratch<int> tile("tile", 4);
  EXPECT_TRUE(fails_with(
      [&] {
        parallel_for(check, Teams(1, 5),
                     KILN_LAMBDA((tile), (const Team& team) { tile(team.team_rank()) = 1; }));
      },
      {"tile(4)"}));
}

}  // namespace
}  // namespace kiln::test
