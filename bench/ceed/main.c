/* Times operators through libCEED's interface alone, so that it links to either library.
 *
 *   bench_ceed RESOURCE DOFS WORK:PROBLEM:ORDER...
 *
 * WORK is apply, diagonal or coo. PROBLEM is bp1, bp3 or bp5 on hexahedra, or tet1 or tet3, the
 * mass and diffusion operators on tetrahedra. Each case prints its DoFs, its median time in ms and
 * the norm of its result. The mesh is a distorted box, with its nodes numbered x fastest. */
#define _POSIX_C_SOURCE 200809L
#include <ceed.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "forms.h"

typedef struct {
  char work[16], problem[16];
  int order, cells, elements;
  bool is_mass, is_simplex;
} Case;

static void* allocate(size_t count, size_t bytes) {
  void* memory = malloc(count * bytes);
  if (memory != NULL) return memory;
  fprintf(stderr, "out of memory for %zu entries\n", count);
  exit(1);
}

/* The lattice places of an element's nodes, x fastest. Returns their count. */
static int list_nodes(bool is_simplex, int order, int (*nodes)[3]) {
  int count = 0;
  for (int n = 0; n < CeedIntPow(order + 1, 3); ++n) {
    const int place[3] = {n % (order + 1), n / (order + 1) % (order + 1),
                          n / (order + 1) / (order + 1)};
    if (!is_simplex || place[0] + place[1] + place[2] <= order)
      memcpy(nodes[count++], place, sizeof place);
  }
  return count;
}

/* A cell is one hexahedron, or six tetrahedra: one for each order in which to walk its axes. */
static CeedElemRestriction number_nodes(Ceed ceed, const Case* c, int order, int components) {
  static const int walks[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
  int nodes[16 * 16 * 16][3];
  const int count = list_nodes(c->is_simplex, order, nodes), side = c->cells * order + 1;
  const int strides[3] = {1, side, side * side};
  CeedInt* offsets = allocate((size_t)c->elements * count, sizeof(CeedInt));
  for (int e = 0; e < c->elements; ++e) {
    const int cell = c->is_simplex ? e / 6 : e;
    const int corner = order * (cell % c->cells + side * (cell / c->cells % c->cells +
                                                          side * (cell / c->cells / c->cells)));
    int steps[3];
    for (int d = 0, sum = 0; d < 3; ++d)
      steps[d] = c->is_simplex ? (sum += strides[walks[e % 6][d]]) : strides[d];
    for (int n = 0; n < count; ++n) {
      offsets[(size_t)e * count + n] =
          corner + nodes[n][0] * steps[0] + nodes[n][1] * steps[1] + nodes[n][2] * steps[2];
    }
  }
  CeedElemRestriction restriction = NULL;
  const CeedInt size = CeedIntPow(side, 3);
  CeedElemRestrictionCreate(ceed, c->elements, count, components, size, (CeedSize)size * components,
                            CEED_MEM_HOST, CEED_OWN_POINTER, offsets, &restriction);
  return restriction;
}

/* An equispaced Lagrange polynomial of a tetrahedron at x, or its derivative along `axis` if that
 * is not -1. It is a product of linear factors in the barycentric coordinates. */
static double simplex_function(int order, const int node[3], const double x[3], int axis) {
  double value = 1, slope = 0;
  for (int b = 0; b < 4; ++b) {
    const double coordinate = b < 3 ? x[b] : 1 - x[0] - x[1] - x[2];
    const int rate = b < 3 ? b == axis : -1;
    for (int k = 0; k < (b < 3 ? node[b] : order - node[0] - node[1] - node[2]); ++k) {
      slope = (slope * (order * coordinate - k) + value * order * rate) / (k + 1);
      value *= (order * coordinate - k) / (k + 1);
    }
  }
  return axis < 0 ? value : slope;
}

/* A tetrahedron's rule is a cube of Gauss points, order + 1 a side, collapsed onto it. */
static CeedBasis make_basis(Ceed ceed, const Case* c, int order, int components) {
  CeedBasis basis = NULL;
  if (!c->is_simplex) {
    const bool is_collocated = strcmp(c->problem, "bp5") == 0;
    CeedBasisCreateTensorH1Lagrange(ceed, 3, components, order + 1,
                                    c->order + (is_collocated ? 1 : 2),
                                    is_collocated ? CEED_GAUSS_LOBATTO : CEED_GAUSS, &basis);
    return basis;
  }
  int nodes[16 * 16 * 16][3];
  const int count = list_nodes(true, order, nodes), q = c->order + 1, points = q * q * q;
  double line[16], line_weights[16];
  CeedGaussQuadrature(q, line, line_weights);
  double* tables = allocate((size_t)4 * points * (count + 1), sizeof(double));
  double* rule = tables + (size_t)4 * points * count;
  for (int p = 0; p < points; ++p) {
    double x[3], room = 1, weight = 1;
    for (int d = 0, rest = p; d < 3; ++d, rest /= q) {
      weight *= room * line_weights[rest % q] / 2;
      rule[d * points + p] = x[d] = room * (1 + line[rest % q]) / 2;
      room -= x[d];
    }
    rule[3 * points + p] = weight;
    for (int i = 0; i < 4 * count; ++i) {
      tables[(i / count * points + p) * count + i % count] =
          simplex_function(order, nodes[i % count], x, i / count - 1);
    }
  }
  CeedBasisCreateH1(ceed, CEED_TOPOLOGY_TET, components, count, points, tables,
                    tables + (size_t)points * count, rule, rule + (size_t)3 * points, &basis);
  free(tables);
  return basis;
}

/* Values in [0, 1) that follow no pattern of the mesh. */
static double noise(size_t i) { return (double)((uint32_t)i * 2654435761U >> 8) / (1 << 24); }

static CeedVector make_vertices(Ceed ceed, int cells) {
  const size_t side = cells + 1, count = side * side * side;
  double* x = allocate(3 * count, sizeof(double));
  for (size_t i = 0; i < count; ++i) {
    for (size_t d = 0, rest = i; d < 3; ++d, rest /= side)
      x[d * count + i] = ((double)(rest % side) + 0.2 * noise(3 * i + d)) / cells;
  }
  CeedVector vertices = NULL;
  CeedVectorCreate(ceed, (CeedSize)(3 * count), &vertices);
  CeedVectorSetArray(vertices, CEED_MEM_HOST, CEED_OWN_POINTER, x);
  return vertices;
}

static void store_geometry(Ceed ceed, const Case* c, CeedElemRestriction layout,
                           CeedVector factors) {
  CeedElemRestriction restriction = number_nodes(ceed, c, 1, 3);
  CeedBasis basis = make_basis(ceed, c, 1, 3);
  CeedVector vertices = make_vertices(ceed, c->cells);
  CeedQFunction function = NULL;
  CeedOperator op = NULL;
  CeedQFunctionCreateInterior(ceed, 1, c->is_mass ? mass_factors : diffusion_factors,
                              c->is_mass ? mass_factors_loc : diffusion_factors_loc, &function);
  CeedQFunctionAddInput(function, "x", 9, CEED_EVAL_GRAD);
  CeedQFunctionAddInput(function, "w", 1, CEED_EVAL_WEIGHT);
  CeedQFunctionAddOutput(function, "g", c->is_mass ? 1 : 6, CEED_EVAL_NONE);
  CeedOperatorCreate(ceed, function, NULL, NULL, &op);
  CeedOperatorSetField(op, "x", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(op, "w", CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE);
  CeedOperatorSetField(op, "g", layout, CEED_BASIS_NONE, CEED_VECTOR_ACTIVE);
  CeedOperatorApply(op, vertices, factors, CEED_REQUEST_IMMEDIATE);
  CeedOperatorDestroy(&op);
  CeedQFunctionDestroy(&function);
  CeedVectorDestroy(&vertices);
  CeedBasisDestroy(&basis);
  CeedElemRestrictionDestroy(&restriction);
}

static CeedOperator make_operator(Ceed ceed, const Case* c) {
  CeedElemRestriction restriction = number_nodes(ceed, c, c->order, 1), layout = NULL;
  CeedBasis basis = make_basis(ceed, c, c->order, 1);
  CeedVector factors = NULL;
  CeedInt points = 0;
  const int stored = c->is_mass ? 1 : 6;
  CeedBasisGetNumQuadraturePoints(basis, &points);
  CeedElemRestrictionCreateStrided(ceed, c->elements, points, stored,
                                   (CeedSize)c->elements * points * stored, CEED_STRIDES_BACKEND,
                                   &layout);
  CeedElemRestrictionCreateVector(layout, &factors, NULL);
  store_geometry(ceed, c, layout, factors);

  CeedQFunction function = NULL;
  CeedOperator op = NULL;
  const CeedEvalMode mode = c->is_mass ? CEED_EVAL_INTERP : CEED_EVAL_GRAD;
  CeedQFunctionCreateInterior(ceed, 1, c->is_mass ? mass : diffusion,
                              c->is_mass ? mass_loc : diffusion_loc, &function);
  CeedQFunctionAddInput(function, "u", c->is_mass ? 1 : 3, mode);
  CeedQFunctionAddInput(function, "g", stored, CEED_EVAL_NONE);
  CeedQFunctionAddOutput(function, "v", c->is_mass ? 1 : 3, mode);
  CeedOperatorCreate(ceed, function, NULL, NULL, &op);
  CeedOperatorSetField(op, "u", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(op, "g", layout, CEED_BASIS_NONE, factors);
  CeedOperatorSetField(op, "v", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedQFunctionDestroy(&function);
  CeedVectorDestroy(&factors);
  CeedBasisDestroy(&basis);
  CeedElemRestrictionDestroy(&layout);
  CeedElemRestrictionDestroy(&restriction);
  return op;
}

/* The interface has no call that waits, so this reads back a number that follows the queued work.
 */
static double seconds_when_idle(CeedVector marker) {
  CeedMemType where = CEED_MEM_HOST;
  CeedScalar* written = NULL;
  CeedGetPreferredMemType(CeedVectorReturnCeed(marker), &where);
  CeedVectorGetArrayWrite(marker, where, &written);
  CeedVectorRestoreArray(marker, &written);
  CeedVectorSyncArray(marker, CEED_MEM_HOST);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_batch(const Case* c, CeedOperator op, CeedVector x, CeedVector y,
                         CeedVector marker, int repeats) {
  const double start = seconds_when_idle(marker);
  for (int r = 0; r < repeats; ++r) {
    if (strcmp(c->work, "apply") == 0) CeedOperatorApply(op, x, y, CEED_REQUEST_IMMEDIATE);
    if (strcmp(c->work, "diagonal") == 0)
      CeedOperatorLinearAssembleDiagonal(op, y, CEED_REQUEST_IMMEDIATE);
    if (strcmp(c->work, "coo") == 0) CeedOperatorLinearAssemble(op, y);
  }
  return (seconds_when_idle(marker) - start) / repeats;
}

static void run(Ceed ceed, const Case* c) {
  CeedOperator op = make_operator(ceed, c);
  CeedSize size = 0, results = 0;
  CeedOperatorGetActiveVectorLengths(op, &size, &results);
  if (strcmp(c->work, "coo") == 0) CeedOperatorLinearAssembleGetNumEntries(op, &results);
  double* values = allocate(size, sizeof(double));
  for (CeedSize i = 0; i < size; ++i) values[i] = noise(i);
  CeedVector x = NULL, y = NULL, marker = NULL;
  CeedVectorCreate(ceed, size, &x);
  CeedVectorCreate(ceed, results, &y);
  CeedVectorCreate(ceed, 1, &marker);
  CeedVectorSetArray(x, CEED_MEM_HOST, CEED_OWN_POINTER, values);

  /* The first call compiles, and the second says how many fill 20 ms. */
  time_batch(c, op, x, y, marker, 1);
  const double once = time_batch(c, op, x, y, marker, 1);
  const int repeats = 1 + (int)(0.02 / once);
  const double first = repeats == 1 ? once : time_batch(c, op, x, y, marker, repeats);
  const double second = time_batch(c, op, x, y, marker, repeats),
               third = time_batch(c, op, x, y, marker, repeats);
  const double median = fmax(fmin(first, second), fmin(fmax(first, second), third));
  CeedScalar norm = 0;
  CeedVectorNorm(y, CEED_NORM_2, &norm);
  printf("%s:%s:%d %td %.4f %.12e\n", c->work, c->problem, c->order, size, 1e3 * median, norm);
  fflush(stdout);
  CeedVectorDestroy(&marker);
  CeedVectorDestroy(&y);
  CeedVectorDestroy(&x);
  CeedOperatorDestroy(&op);
}

static bool is_among(const char* word, const char* list) {
  char padded[20];
  snprintf(padded, sizeof padded, " %s ", word);
  return strstr(list, padded) != NULL;
}

static bool parse_case(const char* text, double dofs, Case* c) {
  if (sscanf(text, "%15[^:]:%15[^:]:%2d", c->work, c->problem, &c->order) != 3 || c->order < 1 ||
      c->order > 14)
    return false;
  c->is_mass = is_among(c->problem, " bp1 tet1 ");
  c->is_simplex = is_among(c->problem, " tet1 tet3 ");
  c->cells = CeedIntMax(1, (int)lround((cbrt(dofs) - 1) / c->order));
  c->elements = CeedIntPow(c->cells, 3) * (c->is_simplex ? 6 : 1);
  return is_among(c->work, " apply diagonal coo ") &&
         is_among(c->problem, " bp1 bp3 bp5 tet1 tet3 ");
}

int main(int argc, char** argv) {
  const double dofs = argc > 3 ? strtod(argv[2], NULL) : 0;
  if (!(dofs >= 1 && dofs <= 5e7)) {
    fputs("usage: bench_ceed RESOURCE DOFS WORK:PROBLEM:ORDER..., with DOFS up to 5e7\n", stderr);
    return 2;
  }
  Ceed ceed = NULL;
  CeedInit(argv[1], &ceed);
  int status = 0;
  for (int i = 3; i < argc && status == 0; ++i) {
    Case c;
    if (parse_case(argv[i], dofs, &c)) {
      run(ceed, &c);
    } else {
      fprintf(stderr, "'%s' is not apply|diagonal|coo:bp1|bp3|bp5|tet1|tet3:1..14\n", argv[i]);
      status = 2;
    }
  }
  CeedDestroy(&ceed);
  return status;
}
