// Adds two vectors from C. An argument such as "{mode: 'CUDA', device_id: 0}" chooses the device.
#include <occa.h>
#include <stdio.h>

enum { n = 1000 };

static void give_up(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(2);
}

int main(int argc, char** argv) {
  double rising[n], falling[n], result[n];
  for (int i = 0; i < n; ++i) {
    rising[i] = i;
    falling[i] = n - i;
  }

  occaSetErrorHandler(give_up);
  occaDevice device = occaCreateDeviceFromString(argc > 1 ? argv[1] : "{mode: 'OpenMP'}");
  occaKernel add = occaDeviceBuildKernel(device, "add.okl", "add", occaDefault);
  occaMemory x = occaDeviceTypedMalloc(device, n, occaDtypeDouble, rising, occaDefault);
  occaMemory y = occaDeviceTypedMalloc(device, n, occaDtypeDouble, falling, occaDefault);
  occaKernelRun(add, occaInt(n), x, y, x);
  occaCopyMemToPtr(result, x, n, 0, occaDefault);

  int right = 0;
  for (int i = 0; i < n; ++i) right += result[i] == n;
  printf("%s: %d of %d sums are right\n", occaDeviceMode(device), right, n);
  occaFree(&device);  // With its kernel and its memory.
  return right == n ? 0 : 1;
}
