#include "okl/tree/line_product.hpp"

namespace kiln::okl {
namespace {

constexpr std::int64_t max_extent = 64;

Function* make_helper(Builder build, std::string_view name, const Expr* rows, const Expr* columns) {
  Function& helper = build.program().nodes.functions.emplace_back(
      Function{.name = name, .is_inline = true, .is_defined = true, .result = void_type()});
  build.program().functions.push_back(&helper);
  const auto parameter = [&](std::string_view called, const Type* type) {
    return build.use(
        helper.parameters.emplace_back(build.variable(called, type, Storage::parameter)));
  };
  const Type* real = scalar_type(ScalarKind::float64);
  const Expr* matrix = parameter("matrix", build.pointer_to(build.with_const(real)));
  parameter("rows", int_type());
  parameter("columns", int_type());
  const Expr* array = parameter("array", build.pointer_to(real));
  const Expr* start = parameter("start", int_type());
  const Expr* stride = parameter("stride", int_type());

  const auto local = [&](std::string_view called, const Type* type) {
    return build.use(build.variable(called, type));
  };
  const auto entry = [&](const Expr* i) {
    return build.index(array, build.add(start, build.multiply(i, stride)));
  };
  const auto unrolled = [&](const Expr* counter, const Expr* count, Block body) {
    Stmt* loop = build.count(counter->variable, count, std::move(body));
    loop->loop.unroll = LoopInfo::unroll_fully;
    return loop;
  };
  const Expr* line = local("line", build.array_of(real, columns->value.integer));
  const Expr* sum = local("sum", real);
  const Expr* i = local("i", int_type());
  const Expr* row = local("row", int_type());
  const Expr* column = local("column", int_type());
  const Expr* term =
      build.multiply(build.index(matrix, build.add(build.multiply(row, columns), column)),
                     build.index(line, column));
  const Block one_row{build.declare(sum->variable, build.zero(real)),
                      unrolled(column, columns, {build.evaluate(build.assign(sum, term, Op::add))}),
                      build.evaluate(build.assign(entry(row), sum))};
  helper.body = {build.when(
      build.binary(Op::greater_equal, start, build.integer(0)),
      {build.declare(line->variable),
       unrolled(i, columns, {build.evaluate(build.assign(build.index(line, i), entry(i)))}),
       unrolled(row, rows, one_row)})};
  return &helper;
}

}  // namespace

const Expr* multiply_line(Builder build, const Exprs& arguments) {
  Program& program = build.program();
  if (arguments.size() != 6) {
    program.fail(build.place(), "'sub_group_multiply' takes 6 arguments, not {}", arguments.size());
  }
  for (const Expr* extent : {arguments[1], arguments[2]}) {
    if (extent->integer() < 1 || extent->integer() > max_extent) {
      program.fail(extent->place, "a matrix's extent must be a constant from 1 to {}", max_extent);
    }
  }
  const std::string name =
      fmt::format("multiply_{}_by_{}", arguments[1]->value.integer, arguments[2]->value.integer);
  Function* helper = nullptr;
  for (Function* known : program.functions) {
    if (known->name == name && !known->place) helper = known;
  }
  if (helper == nullptr)
    helper = make_helper(build, program.sources->keep(name), arguments[1], arguments[2]);
  Expr call = *build.call(helper, arguments);
  call.text = "sub_group_multiply";
  return build.finish(std::move(call));
}

}  // namespace kiln::okl
