# Commands, formats and stages register by file name, so adding one edits no list.
# Writes generated/<output>, with a line MACRO(name) for each file <prefix><name><suffix> in <folder>.
function(usw_registry output macro folder prefix suffix)
  file(GLOB members CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/${folder}"
       "${PROJECT_SOURCE_DIR}/${folder}/${prefix}*${suffix}")
  set(lines "")
  foreach(member IN LISTS members)
    string(REGEX REPLACE "^${prefix}(.*)\\${suffix}$" "\\1" name "${member}")
    string(APPEND lines "${macro}(${name})\n")
  endforeach()
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/${output}" CONTENT "${lines}")
endfunction()
