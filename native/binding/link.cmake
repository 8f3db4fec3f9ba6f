# How the addon reaches Node-API, whose functions are in the program that loads it.
if(WIN32)
  # An import library would tie the addon to a program named node.exe, which Electron and Bun are
  # not. So this defines the import pointers itself, and fills them from the running program.
  find_file(node_api_def node_api.def PATHS ${CMAKE_JS_INC} PATH_SUFFIXES ../def
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
  file(STRINGS ${node_api_def} imports REGEX "^(napi|node_api)_")
  list(TRANSFORM imports REPLACE "^([a-z0-9_]+).*"
    "FARPROC __imp_\\1 = GetProcAddress(GetModuleHandleA(nullptr), \"\\1\")")
  list(JOIN imports ";\n" imports)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/imports.cpp @ONLY
    CONTENT "#include <windows.h>\nextern \"C\" {\n@imports@;\n}\n")
  target_sources(${HIPSORT_ADDON} PRIVATE ${PROJECT_BINARY_DIR}/imports.cpp)
  target_compile_definitions(${HIPSORT_ADDON} PRIVATE BUILDING_NODE_EXTENSION)
  target_link_options(${HIPSORT_ADDON} PRIVATE -static-libstdc++ -static-libgcc)
elseif(APPLE)
  target_link_options(${HIPSORT_ADDON} PRIVATE LINKER:-undefined,dynamic_lookup)
else()
  # The C++ library that a prebuild holds must not mix with the host's.
  set(exports ${PROJECT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: napi_*; node_api_*; local: *; };\n")
  target_link_options(${HIPSORT_ADDON} PRIVATE LINKER:--version-script,${exports})
endif()
