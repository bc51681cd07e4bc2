# Slicer leaves out any file that is not listed, and says nothing, so the lists come from the disk.
file(GLOB_RECURSE files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS DVasMeshLib/* dvasmesh/* Resources/*)
list(FILTER files EXCLUDE REGEX "/(__pycache__/|\\.)")

set(scripts ${files})
list(FILTER scripts INCLUDE REGEX "\\.py$")
set(resources ${files})
list(FILTER resources EXCLUDE REGEX "\\.py$")

slicerMacroBuildScriptedModule(
  NAME DVasMesh
  SCRIPTS DVasMesh.py ${scripts}
  RESOURCES ${resources}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT DVasMesh.py)
endif()
