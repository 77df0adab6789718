include $(OCCA_DIR)/scripts/build/Makefile

made: $(SOURCE)
	$(compiler) $(compilerFlags) -o $@ $< $(paths) $(linkerFlags)
