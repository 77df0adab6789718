#include <algorithm>
#include <numeric>

#include "okl/parser/parser.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr int max_extent_size = 128;

/// What each attribute goes on. Empty for a name that is none.
std::string_view home_of(std::string_view name) {
  static const std::unordered_map<std::string_view, std::string_view> homes{
      {"kernel", "a function"},
      {"outer", "a for loop"},
      {"inner", "a for loop"},
      {"tile", "a for loop"},
      {"simd", "a for loop"},
      {"collapse", "a for loop"},
      {"nobarrier", "an @inner loop"},
      {"max_inner_dims", "an @outer loop"},
      {"min_groups", "an @outer loop"},
      {"simd_length", "an @outer loop"},
      {"shared", "a declaration inside an @outer loop"},
      {"exclusive", "a declaration inside an @outer loop"},
      {"restrict", "a pointer"},
      {"globalPtr", "a pointer"},
      {"dim", "a pointer or an array"},
      {"dimOrder", "a variable that has @dim"},
      {"barrier", "an empty statement"},
      {"atomic", "a statement"},
  };
  const auto found = homes.find(name);
  return found == homes.end() ? "" : found->second;
}

}  // namespace

// attribute = "@" name ("(" ... ")")?
void Parser::attributes(Attributes& into) {
  while (peek().is("@")) {
    Attribute attribute{.place = next().place};
    attribute.name = name().text;
    if (home_of(attribute.name).empty()) {
      program_.fail(attribute.place, "unknown attribute '@{}'", attribute.name);
    }
    const bool never_has_arguments = attribute.name == "atomic" || attribute.name == "restrict";
    if (peek().is("(") && (!never_has_arguments || peek(1).is(")"))) {
      if (!peek(1).is(")")) attribute.arguments = position_ + 1;
      skip_brackets();
    }
    into.push_back(attribute);
  }
}

/// Calls `read` with the parser at the attribute's first argument.
void Parser::read_arguments(const Attribute& attribute, const std::function<void()>& read) {
  if (attribute.arguments == 0) {
    program_.fail(attribute.place, "'@{}' needs an argument", attribute.name);
  }
  const std::size_t resume = std::exchange(position_, attribute.arguments);
  read();
  expect(")");
  position_ = resume;
}

int Parser::integer_argument(const Attribute& attribute, int least, int most) {
  const Place place = peek().place;
  const std::int64_t value = constant_integer("this argument");
  if (value < least || value > most) {
    program_.fail(place, "'@{}' takes a number from {} to {}, not {}", attribute.name, least, most,
                  value);
  }
  return static_cast<int>(value);
}

void Parser::misplaced(const Attribute& attribute) const {
  program_.fail(attribute.place, "'@{}' belongs on {}", attribute.name, home_of(attribute.name));
}

void Parser::apply_to_variable(const Attributes& all, Variable& variable, Symbol& symbol) {
  const bool is_parameter = variable.storage == Storage::parameter;
  const Attribute* order = nullptr;
  for (const Attribute& attribute : all) {
    if (attribute.name == "shared" || attribute.name == "exclusive") {
      if (is_parameter) continue;  // A helper's parameter points wherever its argument does.
      if (variable.storage != Storage::local || variable.type->is(TypeKind::reference)) {
        misplaced(attribute);
      }
      variable.storage = attribute.name == "shared" ? Storage::shared : Storage::exclusive;
    } else if (attribute.name == "restrict" || attribute.name == "globalPtr") {
      if (!variable.type->is_pointer()) {
        if (is_parameter) misplaced(attribute);
      } else if (attribute.name == "restrict" && is_parameter) {
        Type restricted = *variable.type;
        restricted.is_restrict = true;
        variable.type = here().type(restricted);
      }
    } else if (attribute.name == "dim" && variable.type->points()) {
      symbol.extents.clear();
      read_arguments(attribute, [&] {
        do {
          symbol.extents.push_back(assignment());
          // Each access repeats the extents, so extents that use other arrays could multiply.
          int size = 0;
          if (find_expression(symbol.extents.back(),
                              [&](const Expr&) { return ++size > max_extent_size; })) {
            program_.fail(attribute.place,
                          "this extent is too long; give it a variable of its own");
          }
        } while (accept(","));
      });
      symbol.order.resize(symbol.extents.size());
      std::iota(symbol.order.begin(), symbol.order.end(), 0);
    } else if (attribute.name == "dimOrder") {
      order = &attribute;
    } else {
      misplaced(attribute);
    }
  }
  if (order == nullptr) return;
  if (symbol.extents.empty()) misplaced(*order);
  std::vector<int> given;
  read_arguments(*order, [&] {
    do {
      given.push_back(integer_argument(*order, 0, static_cast<int>(symbol.order.size()) - 1));
    } while (accept(","));
  });
  if (!std::is_permutation(given.begin(), given.end(), symbol.order.begin(), symbol.order.end())) {
    program_.fail(order->place, "'@dimOrder' must list each of the {} index positions once",
                  symbol.order.size());
  }
  symbol.order = given;
}

void Parser::loop_role(const Attribute& attribute, LoopRole& role, int& axis) {
  if (role == LoopRole::outer || role == LoopRole::inner) {
    program_.fail(attribute.place, "a loop takes only one of @outer, @inner and @simd");
  }
  role = attribute.name == "outer"   ? LoopRole::outer
         : attribute.name == "inner" ? LoopRole::inner
                                     : LoopRole::simd;
  if (attribute.arguments != 0) {
    read_arguments(attribute, [&] { axis = integer_argument(attribute, 0, 2); });
  }
}

void Parser::apply_to_loop(const Attributes& all, Stmt& loop) {
  LoopInfo& info = loop.loop;
  const auto number = [&](const Attribute& attribute, int least, int most) {
    int value = 0;
    read_arguments(attribute, [&] { value = integer_argument(attribute, least, most); });
    return value;
  };
  for (const Attribute& attribute : all) {
    const std::string_view what = attribute.name;
    if (what == "outer" || what == "inner" || what == "simd") {
      loop_role(attribute, info.role, info.axis);
    } else if (what == "tile") {
      info.tile = tile(attribute);
    } else if (what == "collapse") {
      info.collapse = number(attribute, 1, 16);
    } else if (what == "nobarrier") {
      info.no_barrier = true;
    } else if (what == "min_groups") {
      info.hints.min_groups = number(attribute, 0, 1024);
    } else if (what == "simd_length") {
      info.hints.sub_group_size = number(attribute, 0, 1024);
    } else if (what == "max_inner_dims") {
      info.hints.max_size = {1, 1, 1};
      read_arguments(attribute, [&] {
        std::size_t axis = 0;
        do {
          info.hints.max_size[axis++] = integer_argument(attribute, 1, 1 << 20);
        } while (axis < 3 && accept(","));
      });
    } else {
      misplaced(attribute);
    }
  }
  if (int{info.tile != nullptr} + int{info.collapse != 0} + int{loop.is_parallel()} > 1) {
    program_.fail(loop.place, "a loop takes only one of @outer, @inner, @tile and @collapse");
  }
}

// tile = size ("," attribute*){0,2} ("," "check" "=" constant)?
const Tile* Parser::tile(const Attribute& attribute) {
  Tile& result = program_.nodes.tiles.emplace_back();
  read_arguments(attribute, [&] {
    result.size = assignment();
    if (!result.size->type->is_integer() || result.size->integer().value_or(1) <= 0) {
      program_.fail(result.size->place, "a tile's size must be a positive integer");
    }
    for (std::size_t part = 0; accept(","); ++part) {
      if (accept("check")) {
        expect("=");
        result.check = constant_integer("'check'") != 0;
        continue;
      }
      Attributes roles;
      attributes(roles);
      for (const Attribute& role : roles) {
        if (part > 1 || (role.name != "outer" && role.name != "inner" && role.name != "simd")) {
          program_.fail(role.place, "'@tile' takes a size, two of @outer and @inner, and 'check='");
        }
        loop_role(role, result.roles[part], result.axes[part]);
      }
    }
  });
  return &result;
}

Stmt* Parser::barrier(const Attribute& attribute) {
  Stmt* result = at(attribute.place).statement(StmtKind::barrier);
  if (attribute.arguments == 0) return result;
  read_arguments(attribute, [&] {
    if (accept("\"warp\"")) {
      result->fence = Fence::sub_group;
    } else if (!accept("\"local\"") && !accept("\"global\"")) {
      unexpected("\"warp\" or nothing");
    }
  });
  return result;
}

/// Keeps requests to unroll or vectorise the next loop. Other pragmas are one vendor's, and
/// dropped, unless that would move a struct's members.
void Parser::pragma(LoopInfo& next_loop) {
  next();
  if (peek().is("pack")) program_.fail(peek().place, "OKL has no packed structs");
  accept("GCC");
  if (accept("nounroll")) {
    next_loop.unroll = 1;
  } else if (accept("unroll")) {
    next_loop.unroll = LoopInfo::unroll_fully;
    // A count that is no constant is a hint all the same.
    const bool names_nothing = at_name() && find(peek().text) == nullptr;
    if (peek().kind != TokenKind::end_of_pragma && !names_nothing) {
      if (const auto count = conditional()->integer()) {
        next_loop.unroll = static_cast<int>(std::clamp<std::int64_t>(*count, 1, 1024));
      }
    }
  } else if ((accept("ivdep") || (accept("omp") && accept("simd"))) &&
             peek().kind == TokenKind::end_of_pragma) {
    next_loop.role = LoopRole::simd;
  }
  while (next().kind != TokenKind::end_of_pragma) {
  }
}

}  // namespace kiln::okl
