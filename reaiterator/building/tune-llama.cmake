# install.py includes this into llama-cpp-python's build, which pip runs on a copy of its source.

# That project forces llama.cpp's "common" library on, which only its command-line tools use.
# A plain variable shadows the forced cache entry and saves its compile time.
if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(LLAMA_BUILD_COMMON OFF)
endif()

# For a batch, the x86 kernel for Q8_0, Q5_0 and Q4_0 walks four rows of weights side by side. A
# small model's rows are too short for the CPU to see that pattern, so a step mostly waits for
# memory. This asks for the rows two tiles ahead. It is only a hint: no result changes.
set(kernel_file "${CMAKE_CURRENT_SOURCE_DIR}/ggml/src/ggml-cpu/llamafile/sgemm.cpp")
set(first_load "__m256i avec0 = load(A + lda * (ii + 0) + l);")
set(prefetch "
  for (int line = 0; line < 3; ++line) {
    __builtin_prefetch((const char *)(A + lda * (ii + 8) + 4 * l) + 64 * line, 0, 2);
  }
")
# By this, `doctor` tells that the hint is there.
set(mark "__attribute__((used)) static const char mark[] = \"tuned by reaiterator\";")
file(READ "${kernel_file}" kernel)
string(FIND "${kernel}" "${first_load}" place)
string(FIND "${kernel}" "${mark}" marked)
if(place EQUAL -1)
  message(FATAL_ERROR "llama.cpp's kernel has changed. Update ${CMAKE_CURRENT_LIST_FILE}.")
elseif(marked EQUAL -1)
  string(REPLACE "${first_load}" "${prefetch}${first_load}" kernel "${kernel}")
  file(WRITE "${kernel_file}" "${kernel}\n${mark}\n")
endif()
