! Adds two vectors from Fortran. An argument such as "{mode: 'CUDA', device_id: 0}" chooses the device.
program add_vectors
  use occa
  implicit none

  integer(occaUDim_t), parameter :: n = 1000
  real(c_double), target :: rising(n), falling(n), total(n)
  character(len=200) :: choice = "{mode: 'OpenMP'}"
  type(occaDevice) :: device
  type(occaKernel) :: add
  type(occaMemory) :: x, y
  integer :: i, right

  rising = [(i, i = 1, n)]
  falling = n - rising
  if (command_argument_count() > 0) call get_command_argument(1, choice)

  device = occaCreateDeviceFromString(F_C_str(choice))
  add = occaDeviceBuildKernel(device, F_C_str("add.okl"), F_C_str("add"), occaDefault)
  x = occaDeviceTypedMalloc(device, n, occaDtypeDouble, c_loc(rising), occaDefault)
  y = occaDeviceTypedMalloc(device, n, occaDtypeDouble, c_loc(falling), occaDefault)
  call occaKernelRun(add, occaInt(n), x, y, x)
  call occaCopyMemToPtr(c_loc(total), x, n, 0_occaUDim_t, occaDefault)

  right = count(nint(total) == n)
  print "(a, ': ', i0, ' of ', i0, ' sums are right')", C_F_str(occaDeviceMode(device)), right, n
  call occaFree(device)  ! With its kernel and its memory.
  if (right /= n) stop 1
end program
