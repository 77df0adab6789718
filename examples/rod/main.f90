! The rod of main.c in Fortran. A GPU inlines the QFunction's twin in stiffness.h.

! A QFunction takes the context, the count of points, 16 inputs, 16 outputs and an error code.
subroutine stiffness(k, q, du, dx, weight, u4, u5, u6, u7, u8, u9, u10, u11, u12, u13, u14, u15, u16, &
                     dv, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11, v12, v13, v14, v15, v16, error)
  implicit double precision (u, v)
  integer :: q, error
  double precision :: k, du(q), dx(q), weight(q), dv(q)
  dv = k * weight * du / dx
  error = 0
end subroutine

program rod
  implicit none
  include 'ceed/fortran.h'
  external :: stiffness
  integer, parameter :: elements = 10, nodes = 2 * elements + 1
  integer :: ceed, restriction, basis, places, stretch, force, context, qfunction, op, error, i
  integer :: offsets(3 * elements)
  integer(8) :: start = 0
  double precision, volatile :: f(nodes)
  double precision :: k(1) = 3, x(nodes), u(nodes), energy

  x = [(i / (nodes - 1d0), i = 0, nodes - 1)]
  u = x**2
  offsets = [(2 * i, 2 * i + 1, 2 * i + 2, i = 0, elements - 1)]

  call ceedinit('/kiln', ceed, error)
  call ceedelemrestrictioncreate(ceed, elements, 3, 1, 1, nodes, ceed_mem_host, ceed_copy_values, &
                                 offsets, restriction, error)
  call ceedbasiscreatetensorh1lagrange(ceed, 1, 1, 3, 3, ceed_gauss, basis, error)
  call ceedvectorcreate(ceed, nodes, places, error)
  call ceedvectorcreate(ceed, nodes, stretch, error)
  call ceedvectorcreate(ceed, nodes, force, error)
  call ceedvectorsetarray(places, ceed_mem_host, ceed_copy_values, x, start, error)
  call ceedvectorsetarray(stretch, ceed_mem_host, ceed_copy_values, u, start, error)
  call ceedvectorsetarray(force, ceed_mem_host, ceed_use_pointer, f, start, error)

  call ceedqfunctioncontextcreate(ceed, context, error)
  call ceedqfunctioncontextsetdata(context, ceed_mem_host, ceed_copy_values, 1, k, start, error)
  call ceedqfunctioncreateinterior(ceed, 1, stiffness, 'stiffness.h:stiffness', qfunction, error)
  call ceedqfunctionsetcontext(qfunction, context, error)
  call ceedqfunctionaddinput(qfunction, 'du', 1, ceed_eval_grad, error)
  call ceedqfunctionaddinput(qfunction, 'dx', 1, ceed_eval_grad, error)
  call ceedqfunctionaddinput(qfunction, 'weight', 1, ceed_eval_weight, error)
  call ceedqfunctionaddoutput(qfunction, 'dv', 1, ceed_eval_grad, error)

  call ceedoperatorcreate(ceed, qfunction, ceed_qfunction_none, ceed_qfunction_none, op, error)
  call ceedoperatorsetfield(op, 'du', restriction, basis, ceed_vector_active, error)
  call ceedoperatorsetfield(op, 'dx', restriction, basis, places, error)
  call ceedoperatorsetfield(op, 'weight', ceed_elemrestriction_none, basis, ceed_vector_none, error)
  call ceedoperatorsetfield(op, 'dv', restriction, basis, ceed_vector_active, error)
  call ceedoperatorapply(op, stretch, force, ceed_request_immediate, error)
  call ceedvectorsyncarray(force, ceed_mem_host, error)

  energy = dot_product(u, f)
  print '(a, f15.12)', 'energy =', energy

  call ceedoperatordestroy(op, error)
  call ceedqfunctiondestroy(qfunction, error)
  call ceedqfunctioncontextdestroy(context, error)
  call ceedvectordestroy(force, error)
  call ceedvectordestroy(stretch, error)
  call ceedvectordestroy(places, error)
  call ceedbasisdestroy(basis, error)
  call ceedelemrestrictiondestroy(restriction, error)
  call ceeddestroy(ceed, error)
  if (.not. abs(energy - 4) < 1d-10) stop 1
end program
