# Run by kiln_embed_kernels: writes the files KERNELS into OUTPUT as string constants.
set(text "#include \"embedded/${PREFIX}.hpp\"\nnamespace kiln::embedded {\n")
foreach(kernel IN LISTS KERNELS)
  get_filename_component(file ${kernel} NAME)
  string(MAKE_C_IDENTIFIER ${file} symbol)
  file(READ ${kernel} content)
  string(APPEND text "const std::string_view ${symbol} = R\"kiln_okl(${content})kiln_okl\";\n")
endforeach()
file(WRITE ${OUTPUT} "${text}}\n")
