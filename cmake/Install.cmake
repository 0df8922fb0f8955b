# Two components: `command` is the program with its manual and job scripts, and `library` is what other programs
# build with.

set(man_page ${PROJECT_BINARY_DIR}/mmdkit.1)
set(completion ${PROJECT_BINARY_DIR}/mmdkit.bash)
add_custom_command(
  OUTPUT ${man_page} ${completion}
  COMMAND mmdkit_cli --man-page > ${man_page}
  COMMAND mmdkit_cli --bash-completion > ${completion}
  DEPENDS mmdkit_cli)
add_custom_target(manual ALL DEPENDS ${man_page} ${completion})

# Libraries outside the system's folders, as in a conda environment, are then found after installation too.
set_target_properties(mmdkit_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS mmdkit_cli COMPONENT command)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT command)
install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME mmdkit
        COMPONENT command)
# jobs/common.sh finds the configs and the command from its own place.
install(DIRECTORY jobs config DESTINATION ${CMAKE_INSTALL_DATADIR}/mmdkit USE_SOURCE_PERMISSIONS COMPONENT command)
install(DIRECTORY docs/ TYPE DOC COMPONENT command)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT command)

get_property(layers DIRECTORY src PROPERTY BUILDSYSTEM_TARGETS)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mmdkit)
install(TARGETS ${layers} EXPORT mmdkitTargets ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/mmdkit COMPONENT library)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT library)
install(EXPORT mmdkitTargets NAMESPACE mmdkit:: DESTINATION ${package_folder} COMPONENT library)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(mmdkitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/mmdkitConfig.cmake.in mmdkitConfig.cmake @ONLY)
install(FILES cmake/mmdkitDependencies.cmake ${PROJECT_BINARY_DIR}/mmdkitConfig.cmake
              ${PROJECT_BINARY_DIR}/mmdkitConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT library)
