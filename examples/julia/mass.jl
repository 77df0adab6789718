# Applies a mass operator through Kiln's C interface: the integral of x^2 over [0, 3] is 9.
#   LD_LIBRARY_PATH=PREFIX/lib julia mass.jl [RESOURCE]
const lib = "libceed"
const Handle = Ptr{Cvoid}
const HOST, COPY_VALUES, GAUSS = Cint(0), Cint(0), Cint(0)

# Calls a function whose last parameter receives a handle. An error ends the program with a message.
function created(call)
    handle = Ref{Handle}()
    call(handle)
    return handle[]
end

constant(name) = unsafe_load(Ptr{Handle}(Libc.Libdl.dlsym(Libc.Libdl.dlopen(lib), name)))
const ACTIVE, NONE = constant(:CEED_VECTOR_ACTIVE), constant(:CEED_VECTOR_NONE)
const NO_BASIS, NO_RESTRICTION = constant(:CEED_BASIS_NONE), constant(:CEED_ELEMRESTRICTION_NONE)

const resource = get(ARGS, 1, "/cpu/self")
const ceed = created(out -> @ccall lib.CeedInit(resource::Cstring, out::Ref{Handle})::Cint)

function vector(values::Vector{Float64})
    v = created(out -> @ccall lib.CeedVectorCreate(ceed::Handle, length(values)::Int, out::Ref{Handle})::Cint)
    @ccall lib.CeedVectorSetArray(v::Handle, HOST::Cint, COPY_VALUES::Cint, values::Ptr{Float64})::Cint
    return v
end

function restriction(nodes, offsets::Vector{Int32}, size)
    created(out -> @ccall lib.CeedElemRestrictionCreate(
        ceed::Handle, (length(offsets) ÷ nodes)::Int32, nodes::Int32, 1::Int32, 1::Int32, size::Int,
        HOST::Cint, COPY_VALUES::Cint, offsets::Ptr{Int32}, out::Ref{Handle})::Cint)
end

# Applies the gallery's function `name`. Each field is (name, restriction, basis, vector).
function apply(name, fields, input, output)
    f = created(out -> @ccall lib.CeedQFunctionCreateInteriorByName(ceed::Handle, name::Cstring, out::Ref{Handle})::Cint)
    op = created(out -> @ccall lib.CeedOperatorCreate(ceed::Handle, f::Handle, C_NULL::Handle, C_NULL::Handle, out::Ref{Handle})::Cint)
    for (field, r, b, v) in fields
        @ccall lib.CeedOperatorSetField(op::Handle, field::Cstring, r::Handle, b::Handle, v::Handle)::Cint
    end
    @ccall lib.CeedOperatorApply(op::Handle, input::Handle, output::Handle, constant(:CEED_REQUEST_IMMEDIATE)::Handle)::Cint
end

x = [0.0, 0.5, 2.0, 3.0]
nodes = restriction(2, Int32[0, 1, 1, 2, 2, 3], 4)
points = restriction(2, Int32[0, 1, 2, 3, 4, 5], 6)
basis = created(out -> @ccall lib.CeedBasisCreateTensorH1Lagrange(
    ceed::Handle, 1::Int32, 1::Int32, 2::Int32, 2::Int32, GAUSS::Cint, out::Ref{Handle})::Cint)
u, v, scale = vector(x), vector(zeros(4)), vector(zeros(6))

apply("Mass1DBuild", [("dx", nodes, basis, ACTIVE), ("weights", NO_RESTRICTION, basis, NONE),
                      ("qdata", points, NO_BASIS, ACTIVE)], u, scale)
apply("MassApply", [("u", nodes, basis, ACTIVE), ("qdata", points, NO_BASIS, scale),
                    ("v", nodes, basis, ACTIVE)], u, v)

result = Ptr{Float64}(created(out -> @ccall lib.CeedVectorGetArrayRead(v::Handle, HOST::Cint, out::Ref{Handle})::Cint))
integral = sum(x .* unsafe_wrap(Array, result, 4))
println("the integral of x^2 is $integral")
exit(integral ≈ 9 ? 0 : 1)
