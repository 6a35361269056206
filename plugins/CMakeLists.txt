add_subdirectory(modules)
add_subdirectory(encodings)
add_subdirectory(sinks)
add_subdirectory(tokenizers)
