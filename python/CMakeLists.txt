find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 REQUIRED CONFIG)

# The package is put together in the build folder, from where PYTHONPATH=build/python imports it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/mmdkit)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS mmdkit/*.py mmdkit/py.typed)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

pybind11_add_module(mmdkit_python NO_EXTRAS module.cpp)
mmdkit_module(mmdkit_python)
set_target_properties(mmdkit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

add_custom_command(
  OUTPUT ${package}/__init__.pyi
  COMMAND Python::Interpreter -B -m mmdkit._stubs ${package}/__init__.pyi
  DEPENDS mmdkit_python ${sources})
add_custom_target(python_package ALL DEPENDS ${package}/__init__.pyi)

if(SKBUILD)
  install(TARGETS mmdkit_python DESTINATION mmdkit)
  install(FILES ${package}/__init__.pyi DESTINATION mmdkit)
endif()
