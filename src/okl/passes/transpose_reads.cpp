#include <map>

#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// How often each element must be read, on average, to pay for its copy.
constexpr double least_reuse = 4;

/// Works on one outermost @inner loop.
class Transposer {
 public:
  Transposer(Program& program, const Effects& effects, Stmt* nest)
      : program_(program), build_(program, nest->place), changes_(effects.of(nest->body)) {
    find_columns({nest}, nullptr, 1);
  }

  /// Appends the copies to `out`, and makes the nest read them.
  void apply(Stmt* nest, Block& out) {
    std::unordered_map<const Variable*, const Expr*> copies;
    for (const auto& [object, reads] : reads_) {
      const Type* type = object.variable->type;
      if (reads < least_reuse * static_cast<double>(type->extent * type->element->extent)) continue;
      copies[object.variable] = copy(matrices_.at(object), out);
      program_.explain(nest->place, fmt::format("the lanes read a transposed copy of '{}'",
                                                object.variable->name));
    }
    if (copies.empty()) return;
    rewrite(program_, {nest}, [&](const Expr* expr) {
      if (!columns_.contains(expr)) return expr;
      const Expr& row = *expr->operands[0];
      const auto found = copies.find(row[0]->variable);
      return found == copies.end()
                 ? expr
                 : build_.index(build_.index(found->second, expr->operands[1]), row[1]);
    });
  }

 private:
  void find_columns(const Block& block, const Stmt* lanes, double repeats) {
    for (Stmt* statement : block) {
      if (lanes != nullptr) {
        for (const Expr* root : own_expressions(*statement)) find_columns(root, *lanes, repeats);
      }
      const bool is_leaf = statement->is_inner() && is_innermost(*statement);
      const auto trips = statement->is_loop() ? constant_trips(program_, *statement) : std::nullopt;
      find_columns(statement->body, is_leaf ? statement : lanes,
                   repeats * static_cast<double>(trips.value_or(1)));
      find_columns(statement->otherwise, lanes, repeats);
    }
  }

  /// Notes each `matrix[lane][column]` whose value alone is wanted.
  void find_columns(const Expr* expr, const Stmt& lanes, double repeats) {
    if (expr == nullptr || expr->is(ExprKind::unary, Op::address) || expr->is(ExprKind::call))
      return;
    for (const Expr* operand : expr->operands) find_columns(operand, lanes, repeats);
    if (!expr->is(ExprKind::index) || !expr->type->is_scalar()) return;
    const Expr& row = *expr->operands[0];
    if (!row.is(ExprKind::index) || !row.type->is_array() || !row[0]->is(ExprKind::variable) ||
        !row[0]->type->is_array() || row[0]->variable->storage != Storage::shared) {
      return;
    }
    const Object matrix{row[0]->variable};
    if (changes_.changes(Objects{matrix}) || row.type->extent == 1 ||
        lane_stride(program_, *expr, lanes.variable, {}) != row.type->extent) {
      return;
    }
    columns_.insert(expr);
    reads_[matrix] += repeats;
    matrices_[matrix] = row[0];
  }

  const Expr* copy(const Expr* matrix, Block& out) {
    const Type* row_type = matrix->type->element;
    const Expr* rows = build_.integer(matrix->type->extent);
    const Expr* columns = build_.integer(row_type->extent);
    out.push_back(declare_group_array(build_, *matrix->variable,
                                      build_.array_of(row_type->element, matrix->type->extent),
                                      columns));
    const Expr* transposed = build_.use(out.back()->variable);
    const Expr* row = build_.use(build_.variable("row", int_type()));
    const Expr* column = build_.use(build_.variable("column", int_type()));
    Stmt* move = build_.evaluate(build_.assign(build_.index(build_.index(transposed, column), row),
                                               build_.index(build_.index(matrix, row), column)));
    out.push_back(
        build_.count(column->variable, columns, {build_.count(row->variable, rows, {move})}));
    return transposed;
  }

  Program& program_;
  Builder build_;
  Accesses changes_;
  std::unordered_set<const Expr*> columns_;
  std::map<Object, double> reads_;
  std::map<Object, const Expr*> matrices_;
};

void transpose_for_nests(Program& program, const Effects& effects, Block& block) {
  Block out;
  for (Stmt* statement : block) {
    const auto binds = [](const Stmt& part) {
      return part.variable != nullptr && part.variable->type->is(TypeKind::reference);
    };
    if (!statement->is_inner()) {
      transpose_for_nests(program, effects, statement->body);
      transpose_for_nests(program, effects, statement->otherwise);
    } else if (find_statement(statement->body, binds) == nullptr) {
      Transposer(program, effects, statement).apply(statement, out);
    }
    out.push_back(statement);
  }
  block = std::move(out);
}

}  // namespace

void transpose_reads(const PassContext& context, Function& device) {
  transpose_for_nests(context.program, Effects(device), device.body);
}

}  // namespace kiln::okl
