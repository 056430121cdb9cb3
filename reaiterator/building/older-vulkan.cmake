# Lets llama.cpp compile against the Vulkan headers of Debian 12 and Ubuntu 22.04. They lack an
# extension that it uses only to configure the validation layer, which is for its own debugging.
set(source_file "${CMAKE_CURRENT_SOURCE_DIR}/src/ggml-vulkan/ggml-vulkan.cpp")
set(first_line "VkBool32 enable_best_practice = layer_settings;")
set(last_line "layers, extensions, &layer_setting_info);")
set(otherwise "
#else
    vk::InstanceCreateInfo instance_create_info({}, &app_info, layers, extensions);
#endif")
file(READ "${source_file}" source)
string(REPLACE "${first_line}" "\n#ifdef VK_EXT_layer_settings\n${first_line}" source "${source}")
string(REPLACE "${last_line}" "${last_line}${otherwise}" source "${source}")
file(WRITE "${source_file}" "${source}")
