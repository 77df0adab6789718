// The Ceed object: a device, settings for run-time compilation, and spare vectors.
#include "library.hpp"

#include <algorithm>
#include <cstdlib>

#include "vector.hpp"

using namespace kiln::ceed;

Ceed_private::Ceed_private(Resource chosen)
    : CeedObject_private(nullptr), resource(std::move(chosen)), device(resource.device) {
  ceed = this;
  if (resource.has_index) select_device(device);
  shares_stream = is_host() || join_default_stream(device);
}

Ceed_private::~Ceed_private() {
  for (const WorkVector& work : work_vectors) work.vector->release();
}

std::string Ceed_private::describe() {
  return fmt::format("Ceed\n  Ceed Resource: {}\n  Preferred MemType: {}\n  Kiln device: {}, {}\n",
                     resource.name, CeedMemTypes[is_host() ? CEED_MEM_HOST : CEED_MEM_DEVICE],
                     device.name(), device.info().description);
}

void Ceed_private::debug(const std::string& line) const {
  if (getenv("CEED_DEBUG") != nullptr) fprintf(stderr, "Kiln: %s\n", line.c_str());
}

int CeedInit(const char* resource, Ceed* ceed) {
  return guard([&] {
    *ceed = nullptr;
    *ceed = new Ceed_private(parse_resource(text_of(resource)));
  });
}

int CeedGetParent(Ceed ceed, Ceed* parent) {
  return guard(ceed, [&] { *parent = Ref(ceed).share(); });
}

int CeedGetResource(Ceed ceed, const char** resource) {
  return guard(ceed, [&] { put(resource, ceed->resource.name.c_str()); });
}

int CeedGetPreferredMemType(Ceed ceed, CeedMemType* where) {
  return guard(ceed, [&] { put(where, ceed->is_host() ? CEED_MEM_HOST : CEED_MEM_DEVICE); });
}

int CeedIsDeterministic(Ceed ceed, bool* answer) {
  return guard(ceed, [&] { put(answer, ceed->is_host() || ceed->resource.is_deterministic); });
}

int CeedSetStream(Ceed ceed, void* stream) {
  return guard(ceed, [&] {
    // Only these two have no default stream that all libraries share.
    const std::string backend(ceed->device.backend());
    if (backend != "sycl" && backend != "opencl") return;
    check(ceed->references == 1 && ceed->work_vectors.empty(), CEED_ERROR_ACCESS,
          "memory belongs to a queue's context, so set the stream before creating any object");
    ceed->device = kiln::Device::from_native_stream(backend, stream);
    ceed->entrywise = ceed->partial_norms = {};
    ceed->shares_stream = true;
  });
}

int CeedAddJitSourceRoot(Ceed ceed, const char* folder) {
  return guard(ceed, [&] { ceed->jit.include_paths.push_back(text_of(folder)); });
}

int CeedAddJitDefine(Ceed ceed, const char* definition) {
  return guard(ceed, [&] {
    const std::string text = text_of(definition);
    const std::size_t sign = text.find('=');
    check(!text.empty() && sign != 0, CEED_ERROR_MINOR, "'{}' is not NAME or NAME=VALUE", text);
    ceed->jit.defines[text.substr(0, sign)] = sign == text.npos ? "1" : text.substr(sign + 1);
  });
}

int CeedAddRustSourceRoot(Ceed ceed, const char* folder) {
  return guard(ceed, [&] {
    check(ceed->is_host(), CEED_ERROR_UNSUPPORTED,
          "Kiln compiles QFunctions from C, so the Rust in {} can run on a CPU alone",
          text_of(folder));
  });
}

int CeedSetIsClang(Ceed ceed, bool is_clang) {
  return guard(ceed, [&] { ceed->is_clang = is_clang; });
}

int CeedGetIsClang(Ceed ceed, bool* is_clang) {
  return guard(ceed, [&] { put(is_clang, ceed->is_clang); });
}

int CeedGetVersion(int* major, int* minor, int* patch, bool* is_release) {
  put(major, CEED_VERSION_MAJOR);
  put(minor, CEED_VERSION_MINOR);
  put(patch, CEED_VERSION_PATCH);
  put(is_release, CEED_VERSION_RELEASE);
  return CEED_ERROR_SUCCESS;
}

int CeedGetGitVersion(const char** text) {
  return guard([&] { put(text, "kiln-" KILN_VERSION); });
}

int CeedGetBuildConfiguration(const char** text) {
  return guard([&] { put(text, "Kiln " KILN_VERSION ", compiled by " __VERSION__); });
}

int CeedGetScalarType(CeedScalarType* type) {
  return guard([&] { put(type, CEED_SCALAR_TYPE); });
}

int CeedRegisterAll(void) { return CEED_ERROR_SUCCESS; }

int CeedQFunctionRegisterAll(void) { return CEED_ERROR_SUCCESS; }

int CeedRequestWait(CeedRequest* request) {
  return guard([&] { put(request, nullptr); });
}

int CeedGetWorkVector(Ceed ceed, CeedSize least_length, CeedVector* vector) {
  return guard(ceed, [&] {
    auto& pool = ceed->work_vectors;
    auto found = std::ranges::find_if(pool, [&](const Ceed_private::WorkVector& work) {
      return !work.is_lent && work.vector->length() >= least_length;
    });
    if (found == pool.end()) {
      found = pool.insert(found, {make_vector(ceed, least_length).share(), false});
      // Or the pool and its vectors would keep each other alive.
      found->vector->retains_ceed = false;
      ceed->release();
    }
    found->is_lent = true;
    *vector = found->vector;
  });
}

int CeedRestoreWorkVector(Ceed ceed, CeedVector* vector) {
  return guard(ceed, [&] {
    auto& pool = ceed->work_vectors;
    const auto found = std::ranges::find(pool, *vector, &Ceed_private::WorkVector::vector);
    check(found != pool.end() && found->is_lent, CEED_ERROR_ACCESS,
          "this vector is not on loan from CeedGetWorkVector");
    found->is_lent = false;
    *vector = nullptr;
  });
}

int CeedClearWorkVectors(Ceed ceed, CeedSize least_kept_length) {
  return guard(ceed, [&] {
    std::erase_if(ceed->work_vectors, [&](const Ceed_private::WorkVector& work) {
      if (work.is_lent || work.vector->length() >= least_kept_length) return false;
      work.vector->release();
      return true;
    });
  });
}

int CeedGetWorkVectorMemoryUsage(Ceed ceed, CeedScalar* megabytes) {
  return guard(ceed, [&] {
    std::size_t bytes = 0;
    for (const auto& work : ceed->work_vectors) bytes += work.vector->array.bytes();
    put(megabytes, 1e-6 * static_cast<double>(bytes));
  });
}
