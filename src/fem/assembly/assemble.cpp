#include "kiln/fem/assemble.hpp"

#include "fem/assembly/terms.hpp"
#include "fem/symbols.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

template <class T>
const T& taken_as(const std::variant<double, Buffer<double>, Matrix>& value,
                  std::string_view name) {
  constexpr std::array kinds{"a number", "a vector", "a matrix"};
  require(std::holds_alternative<T>(value), "the form assembles to {}, not to {}",
          kinds.at(value.index()), name);
  return std::get<T>(value);
}

}  // namespace

struct Functional::State {
  fem::Terms terms;
};

Functional::Functional(const Form& form, const AssembleOptions& options)
    : state_(std::make_shared<State>(State{{form, 0, "a Functional", options}})) {}

double Functional::operator()() const {
  state_->terms.update();
  double sum = 0;
  for (const fem::Term& term : state_->terms.list) sum += term.integral();
  return fem::domain_of(*state_->terms.scope.domain).mesh().comm().sum(sum);
}

struct Load::State {
  fem::Terms terms;
  Operator sum = terms.sum();
};

Load::Load(const Form& form, const AssembleOptions& options)
    : state_(std::make_shared<State>(State{{form, 1, "a Load", options}})) {}

const FunctionSpace& Load::space() const noexcept {
  return fem::space_of(*state_->terms.scope.test);
}

void Load::operator()(const Memory& vector) const {
  state_->terms.update();
  state_->sum.apply({}, vector);
}

Assembled::Assembled(std::variant<double, Buffer<double>, Matrix> value)
    : value_(std::move(value)) {}
Assembled::operator double() const { return taken_as<double>(value_, "a number"); }
Assembled::operator Buffer<double>() const { return taken_as<Buffer<double>>(value_, "a vector"); }
Assembled::operator Matrix() const { return taken_as<Matrix>(value_, "a matrix"); }

Assembled assemble(const Form& form, const AssembleOptions& options) {
  const int arity = form.arity();
  if (arity == 0) return Assembled(Functional(form, options)());
  if (arity == 2) return Assembled(Matrix(form, options));
  const Load load(form, options);
  const auto vector = load.space().device().allocate<double>(load.space().vector_size());
  load(vector);
  return Assembled(vector);
}

}  // namespace kiln::fe
