add_subdirectory(worker)
add_subdirectory(cli)
add_subdirectory(studio)

