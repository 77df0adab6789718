// The gallery: ready-made QFunctions by name.
#include "../kernels/gallery.h"

#include <array>

#include "qfunction.hpp"

namespace kiln::ceed {
namespace {

using Formula = int (*)(int, int, int, const double* const*, double* const*);
using Sizes = std::array<int, 2>;

/// `sizes` is asked at each use, as the caller may add the fields later.
void define(CeedQFunction function, Formula formula, const char* name,
            const std::function<Sizes()>& sizes) {
  function->function = [=](void*, CeedInt points, const double* const* in, double* const* out) {
    const Sizes given = sizes();
    return formula(given[0], given[1], points, in, out);
  };
  function->gallery_call = [=] { return fmt::format("{}({}, {}", name, sizes()[0], sizes()[1]); };
}

void fix(CeedQFunction function, Formula formula, const char* name, Sizes sizes, CeedSize flops,
         const std::array<CeedQFunctionField_private, 3>& fields) {
  for (std::size_t i = 0; i < fields.size(); ++i) function->add_field(i == 2, fields[i]);
  define(function, formula, name, [=] { return sizes; });
  function->flops = flops;
  function->is_frozen = true;
}

/// For the functions whose fields the caller adds. `factors` is -1 for one to each component.
void define_scaling(CeedQFunction function, int factors) {
  define(function, gallery_scale, "gallery_scale", [=] {
    const auto& inputs = function->inputs;
    const int size = function->outputs.size() == 1 ? function->outputs[0]->size : 0;
    const int count = factors < 0 ? size : factors;
    check(size > 0 && inputs.size() == (factors == 0 ? 1 : 2) && inputs[0]->size >= size &&
              inputs.back()->size >= count,
          CEED_ERROR_INCOMPATIBLE, "'{}' needs one output, an input that is no smaller{}",
          function->name, factors == 0 ? ", and no other field" : ", and an input of factors");
    return Sizes{size, count};
  });
  if (factors == 0) function->flops = 0;
}

}  // namespace

QFunctionRef make_gallery_function(Ceed ceed, const std::string& name) {
  QFunctionRef result = make<CeedQFunction_private>(ceed);
  result->name = name;
  if (name == "Identity" || name == "Identity to scalar") define_scaling(result, 0);
  if (name == "Scale" || name == "Scale (scalar)") define_scaling(result, name == "Scale" ? -1 : 1);
  const int components = name.starts_with("Vector3") ? 3 : 1;
  const std::string scalar_name = name.substr(components == 3 ? 7 : 0);
  if (scalar_name == "MassApply") {
    fix(result, gallery_scale, "gallery_scale", {components, 1}, components,
        {{{"u", components, CEED_EVAL_INTERP},
          {"qdata", 1, CEED_EVAL_NONE},
          {"v", components, CEED_EVAL_INTERP}}});
  }
  for (int d = 1; d <= 3; ++d) {
    const int symmetric = d * (d + 1) / 2;
    const bool is_diffusion = name == fmt::format("Poisson{}DBuild", d);
    if (is_diffusion || name == fmt::format("Mass{}DBuild", d)) {
      // The determinant and weight; for diffusion also the cofactors and their products.
      const CeedSize flops =
          std::array{1, 4, 15}[d - 1] + (is_diffusion ? std::array{0, 12, 54}[d - 1] : 0);
      fix(result, gallery_geometry, "gallery_geometry", {d, is_diffusion}, flops,
          {{{"dx", d * d, CEED_EVAL_GRAD},
            {"weights", 1, CEED_EVAL_WEIGHT},
            {"qdata", is_diffusion ? symmetric : 1, CEED_EVAL_NONE}}});
    }
    if (scalar_name == fmt::format("Poisson{}DApply", d)) {
      fix(result, gallery_diffuse, "gallery_diffuse", {d, components}, components * d * (2 * d - 1),
          {{{"du", d * components, CEED_EVAL_GRAD},
            {"qdata", symmetric, CEED_EVAL_NONE},
            {"dv", d * components, CEED_EVAL_GRAD}}});
    }
  }
  check(result->function != nullptr, CEED_ERROR_UNSUPPORTED,
        "the gallery has no QFunction '{}'; it has Mass1DBuild, Poisson1DBuild, Poisson1DApply and "
        "Vector3Poisson1DApply, the same in 2D and 3D, MassApply, Vector3MassApply, Identity, "
        "'Identity to scalar', Scale and 'Scale (scalar)'",
        name);
  return result;
}

}  // namespace kiln::ceed
