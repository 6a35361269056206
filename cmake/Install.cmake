# Nothing that is installed names the prefix, so the tree can be moved. Plugins install themselves.
include(CMakePackageConfigHelpers)

install(PROGRAMS $<TARGET_FILE:sexpgpu> DESTINATION bin)
install(DIRECTORY sdk/include/ DESTINATION include)
install(DIRECTORY sdk/cmake/ DESTINATION lib/cmake/sexpgpu)
write_basic_package_version_file(sexpgpu-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sexpgpu-config-version.cmake DESTINATION lib/cmake/sexpgpu)

# Side by side as they are here, so that the manual's links hold.
install(FILES CONTRIBUTING.md LICENSE README.md DESTINATION share/sexpgpu COMPONENT manual)
install(DIRECTORY docs stdlib examples DESTINATION share/sexpgpu USE_SOURCE_PERMISSIONS
  COMPONENT manual REGEX "/(examples/data|examples/.*runs|examples/.*build|embed.cmake)$" EXCLUDE)
install(DIRECTORY examples/data DESTINATION share/sexpgpu/examples USE_SOURCE_PERMISSIONS
  COMPONENT manual FILES_MATCHING REGEX "/(download-[^/]*|tiny-train.jsonl.gz|capitals.jsonl)$")
install(FILES sdk/include/sexpgpu/abi.h DESTINATION share/sexpgpu/sdk/include/sexpgpu
  COMPONENT manual)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The sexpgpu authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiles and trains neural networks written in Lisp")
set(CPACK_PACKAGE_DESCRIPTION "The compiler and runtime, its plugins, the plugin SDK and the manual.")
set(CPACK_PACKAGE_FILE_NAME sexpgpu-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# The collectives are a .deb of their own, so that only those who use ranks need Open MPI.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_UNSPECIFIED_GROUP main)
set(CPACK_COMPONENT_MANUAL_GROUP main)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME sexpgpu)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS sexpgpu-mpi)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "sexpgpu (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_PACKAGE_RECOMMENDS openmpi-bin)
set(CPACK_DEBIAN_MPI_DESCRIPTION "The plugins that let several processes train together.")
include(CPack)
