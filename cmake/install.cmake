# `cmake --install` and CPack. An installed copy can be moved: it names no absolute path of its own.
include(CMakePackageConfigHelpers)

install(TARGETS tandem EXPORT tandem)
install(DIRECTORY include/tandem TYPE INCLUDE PATTERN mpi.h EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/licenses TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
if(TARGET tandem_cli)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(tandem_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
    install(TARGETS tandem_cli)
endif()

if(TANDEM_STATIC)
    install(TARGETS tandem_static EXPORT tandem)
    # A linker takes the shared library if both lie in one folder. So for a static link, pkg-config
    # first names this folder, which holds the archive alone.
    set(link ${PROJECT_BINARY_DIR}/static-only/libtandem.a)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/static-only)
    file(CREATE_LINK ../libtandem.a ${link} SYMBOLIC)
    install(FILES ${link} DESTINATION ${CMAKE_INSTALL_LIBDIR}/tandem)
    list(TRANSFORM static_needs PREPEND -l REGEX "^[^/]" OUTPUT_VARIABLE flags)
    string(JOIN " " static_flags "-L\${libdir}/tandem" ${flags})
endif()

set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_include ${folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name IN ITEMS tandem tandem-libdir)
    configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/tandem)
install(EXPORT tandem NAMESPACE tandem:: FILE tandemTargets.cmake DESTINATION ${folder})
install(FILES cmake/tandemConfig.cmake DESTINATION ${folder})
write_basic_package_version_file(tandemConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tandemConfigVersion.cmake DESTINATION ${folder})

if(TARGET tandem_mpi)
    set_target_properties(tandem_mpi PROPERTIES INSTALL_RPATH $ORIGIN)
    configure_file(cmake/tandem-mpi.pc.in tandem-mpi.pc @ONLY)
    install(TARGETS tandem_mpi EXPORT tandem_mpi COMPONENT mpi)
    install(FILES include/tandem/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tandem COMPONENT mpi)
    install(FILES ${PROJECT_BINARY_DIR}/tandem-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
            COMPONENT mpi)
    install(EXPORT tandem_mpi NAMESPACE tandem:: FILE tandemMpiTargets.cmake DESTINATION ${folder}
            COMPONENT mpi)
endif()

if(PROJECT_IS_TOP_LEVEL)
    # libtandem_mpi suits only the MPI that it was built with, so the packages leave it out.
    set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} tandem Unspecified /)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_PACKAGE_CONTACT "The Tandem project")
    set(CPACK_PACKAGE_DESCRIPTION "Shared and static libraries, headers, and the tandem command.")
    set(CPACK_PACKAGE_FILE_NAME tandem-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, mesa-vulkan-drivers | vulkan-icd")
    include(CPack)
endif()
