# `cpack` in the build folder makes a tarball; with `-G DEB`, a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME kiln)
set(CPACK_PACKAGE_VENDOR "The Kiln project")
set(CPACK_PACKAGE_CONTACT "The Kiln project")
set(CPACK_PACKAGE_FILE_NAME kiln-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# CPU kernels are compiled at run time. The plug-ins' libraries are optional.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, libc6, libstdc++6")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin, libmetis5, libopenblas0")
include(CPack)
