# Run by src/okl: writes identity.cpp, with a hash of the files FILES.
set(identity "")
foreach(path IN LISTS FILES)
  file(SHA256 ${path} hash)
  string(SHA256 identity "${identity}${hash}")
endforeach()
file(WRITE identity.cpp "#include \"okl/kernel_record.hpp\"\n"
                        "const std::string_view kiln::okl::translator_identity = \"${identity}\";\n")
