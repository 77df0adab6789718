#include <tuple>

#include "okl/parser/parser.hpp"

namespace kiln::okl {
namespace {

constexpr int max_instance_depth = 64;
constexpr std::size_t max_instances = 10'000;
constexpr std::size_t max_reread_tokens = 4'000'000;
constexpr int max_notes = 8;

}  // namespace

/// Calls `read`, which reads up to `tokens` tokens again, in a new scope just inside the file's.
void Parser::reread(Place use, std::size_t tokens, const std::function<void()>& read) {
  const Nested nested(*this);
  if ((reread_tokens_ += tokens) > max_reread_tokens) {
    program_.fail(use, "the instances of templates have more than {} tokens", max_reread_tokens);
  }
  std::deque<Scope> outer = std::exchange(scopes_, std::deque<Scope>(2));
  std::swap(outer.front(), scopes_.front());
  const std::tuple state{position_, std::exchange(function_, nullptr),
                         std::exchange(pattern_, nullptr), std::exchange(is_in_angles_, false),
                         std::exchange(is_half_closed_, false)};
  read();
  std::tie(position_, function_, pattern_, is_in_angles_, is_half_closed_) = state;
  std::swap(outer.front(), scopes_.front());
  scopes_ = std::move(outer);
}

void Parser::bind_argument(const TemplateParameter& parameter, const TemplateArgument& argument) {
  if (parameter.name.empty()) return;
  Symbol& symbol = scopes_.back().names[parameter.name];
  symbol.type = argument.type;
  if (argument.value) symbol.enumerator = at(parameter.place).constant(*argument.value);
}

/// Fills in the defaults, and gives each value its parameter's type. Returns why it cannot, if so.
std::string Parser::complete_arguments(Place use, const Template& callee,
                                       TemplateArguments& arguments) {
  const TemplateText& text = callee.declaration;
  const auto complete = [&](std::size_t i) -> std::string {
    const TemplateParameter& parameter = text.parameters[i];
    TemplateArgument& argument = arguments[i];
    if (!argument.is_set()) {
      if (parameter.default_at == 0)
        return fmt::format("nothing says what '{}' is", parameter.name);
      position_ = parameter.default_at;
      is_half_closed_ = false;
      argument = template_argument();
    }
    if (!argument.value) return "";
    position_ = parameter.type_at;
    const Type* type = specifiers().type;
    if (type->is(TypeKind::unknown)) return "";  // It is `auto`.
    const Value given = *argument.value;
    if (type->is_integer()) argument.value = convert(given, type->scalar);
    const bool changes_sign =
        given.integer < 0 && is_unsigned(given.kind) != is_unsigned(type->scalar);
    if (type->is_integer() && argument.value->integer == given.integer && !changes_sign) return "";
    return fmt::format("'{}' is of type '{}', which cannot hold {}", parameter.name,
                       to_string(type), given.integer);
  };
  std::string reason;
  reread(use, text.function - text.first, [&] {
    for (std::size_t i = 0; i < arguments.size() && (reason = complete(i)).empty(); ++i) {
      bind_argument(text.parameters[i], arguments[i]);
    }
  });
  return reason;
}

/// Reads the instance's function from `text`: all of it, or all but its body.
void Parser::read_instance(Instance& instance, const TemplateText& text, bool with_body) {
  reread(instance.use, (with_body ? text.end : text.body) - text.function, [&] {
    const Instance* outer = std::exchange(instance_, &instance);
    for (std::size_t i = 0; i < text.parameters.size(); ++i) {
      bind_argument(text.parameters[i], instance.arguments[i]);
    }
    position_ = text.function;
    const auto [common, declared] = template_function();
    scopes_.emplace_back();
    *instance.function = {.name = declared.name,
                          .place = declared.place,
                          .result = declared.type,
                          .parameters = parameters()};
    if (with_body) {
      function_body(*instance.function, common, declared, instance.function->parameters);
    }
    instance_ = outer;
  });
}

/// The instance with these arguments. It gets a body only if it is used.
Instance& Parser::declare_instance(Place use, Template& callee, TemplateArguments arguments) {
  Instance*& known = callee.instances[key_of(arguments)];
  if (known != nullptr) return *known;
  if (instances_.size() == max_instances) {
    program_.fail(use, "templates have more than {} instances", max_instances);
  }
  Instance& instance = instances_.emplace_back(
      Instance{.origin = &callee,
               .arguments = std::move(arguments),
               .function = &program_.nodes.functions.emplace_back(Function{.result = void_type()}),
               .use = use,
               .user = instance_});
  known = &instance;
  read_instance(instance, callee.declaration, false);
  return instance;
}

Function* Parser::use_instance(Place use, Instance& instance) {
  if (instance.state != Instance::declared) return instance.function;
  instance.state = Instance::used;
  instance.use = use;
  instance.user = instance_;
  instance.depth = instance_ != nullptr ? instance_->depth + 1 : 1;
  if (instance.depth > max_instance_depth) {
    program_.fail(use, "instances of templates nest more than {} deep", max_instance_depth);
  }
  program_.functions.push_back(instance.function);
  if (!instance.function->result->is(TypeKind::unknown)) {
    awaiting_bodies_.push_back(&instance);
  } else if (instance.origin->definition) {
    read_instance(instance, *instance.origin->definition, true);
  } else {
    program_.fail(use, "'{}' returns 'auto', so it must be defined first", instance.origin->name);
  }
  return instance.function;
}

/// Bodies wait for the end of the file, since a template may be defined after its use.
void Parser::define_instances() {
  for (; !awaiting_bodies_.empty(); awaiting_bodies_.pop_front()) {
    Instance& instance = *awaiting_bodies_.front();
    if (instance.origin->definition) read_instance(instance, *instance.origin->definition, true);
  }
}

/// For an error: the uses that led to the instance at hand, each on a new line.
std::string Parser::instance_notes() const {
  std::string notes;
  const Instance* instance = instance_;
  for (int count = 0; instance != nullptr && count < max_notes; ++count) {
    notes += fmt::format("\n{}: note: in '{}', used here", program_.sources->name(instance->use),
                         to_string(*instance));
    instance = instance->user;
  }
  return notes;
}

}  // namespace kiln::okl
