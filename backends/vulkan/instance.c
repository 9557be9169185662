/* The loader and the one instance, which last as long as the process. */
#include "vulkan/state.h"

#include <stdlib.h>
#include <string.h>

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"
#define MAX_LAYERS 64

static vk_adapter adapters[MAX_BACKEND_DEVICES];

const vk_adapter *vk_adapter_at(size_t index)
{
    return &adapters[index];
}

gpu_status vk_failure(VkResult result, const char *call)
{
    static const struct {
        VkResult result;
        gpu_status status;
        const char *meaning;
    } known[] = {
        {VK_ERROR_OUT_OF_HOST_MEMORY, GPU_ERR_NO_MEMORY, "out of host memory"},
        {VK_ERROR_OUT_OF_DEVICE_MEMORY, GPU_ERR_NO_MEMORY, "out of device memory"},
        {VK_ERROR_TOO_MANY_OBJECTS, GPU_ERR_NO_MEMORY, "too many objects"},
        {VK_ERROR_DEVICE_LOST, GPU_ERR_DEVICE, "the device was lost"},
        {VK_ERROR_INCOMPATIBLE_DRIVER, GPU_ERR_UNAVAILABLE, "no Vulkan driver is installed"},
        {VK_ERROR_INITIALIZATION_FAILED, GPU_ERR_DEVICE, "the driver could not start"},
        {VK_ERROR_LAYER_NOT_PRESENT, GPU_ERR_UNAVAILABLE,
         "TANDEM_VALIDATE is set, and " VALIDATION_LAYER " is not installed"},
        {VK_ERROR_INVALID_EXTERNAL_HANDLE, GPU_ERR_UNSUPPORTED, "the driver refuses this handle"},
    };
    const char *arrow = strstr(call, "api.");
    const char *name = arrow ? arrow + strlen("api.") : call;
    int length = (int)strcspn(name, "(");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].result == result)
            return gpu_fail(known[i].status, "%s (%.*s)", known[i].meaning, length, name);
    return gpu_fail(GPU_ERR_DEVICE, "%.*s gave VkResult %d", length, name, result);
}

static VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                             VkDebugUtilsMessageTypeFlagsEXT types,
                                             const VkDebugUtilsMessengerCallbackDataEXT *data,
                                             void *user)
{
    (void)severity, (void)types, (void)user;
    log_line(GPU_LOG_ERROR, "Vulkan validation: %s", data->pMessage);
    return VK_FALSE;
}

static gpu_status ask_loader_for(const char *extension, bool *found)
{
    uint32_t count = 0;
    vkEnumerateInstanceExtensionProperties(NULL, &count, NULL);
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    if (!all)
        return fail_host_memory();
    *found = false;
    if (vkEnumerateInstanceExtensionProperties(NULL, &count, all) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count; i++)
            *found |= strcmp(all[i].extensionName, extension) == 0;
    free(all);
    return GPU_OK;
}

static bool validates(void)
{
    const char *setting = os_variable("TANDEM_VALIDATE");
    return setting && strcmp(setting, "0") != 0;
}

bool vk_validation_predates(uint32_t version)
{
    PFN_vkGetInstanceProcAddr get_function;
    VkLayerProperties layers[MAX_LAYERS];
    uint32_t count = MAX_LAYERS;
    if (!validates() || vk_open_loader(&get_function) != GPU_OK ||
        vkEnumerateInstanceLayerProperties(&count, layers) < VK_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(layers[i].layerName, VALIDATION_LAYER) == 0)
            return layers[i].specVersion < version;
    return false;
}

static gpu_status create_instance(bool lists_portable, VkInstance *instance)
{
    bool validate = validates();
    const char *extensions[2];
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .pEngineName = "Tandem",
                                                 .apiVersion = VK_API_VERSION_1_2},
        .enabledLayerCount = validate,
        .ppEnabledLayerNames = &(const char *){VALIDATION_LAYER},
        .ppEnabledExtensionNames = extensions,
    };
    if (validate)
        extensions[info.enabledExtensionCount++] = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    if (lists_portable) {
        extensions[info.enabledExtensionCount++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
    VK_TRY(vkCreateInstance(&info, NULL, instance));
    os_lock(os_global_mutex(OS_GLOBAL_LIBRARIES));
    volkLoadInstanceOnly(*instance);
    os_unlock(os_global_mutex(OS_GLOBAL_LIBRARIES));
    if (!validate)
        return GPU_OK;

    static VkDebugUtilsMessengerEXT messenger;
    VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = report,
    };
    VK_TRY(vkCreateDebugUtilsMessengerEXT(*instance, &listener, NULL, &messenger));
    return GPU_OK;
}

gpu_status vk_open_loader(PFN_vkGetInstanceProcAddr *get_function)
{
    os_mutex *lock = os_global_mutex(OS_GLOBAL_LIBRARIES);
    os_lock(lock);
    bool is_open = vkGetInstanceProcAddr || volkInitialize() == VK_SUCCESS;
    os_unlock(lock);
    if (!is_open)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "the Vulkan loader (%s) is not installed",
                        OS_NAME("libvulkan.so.1", "vulkan-1.dll"));
    *get_function = vkGetInstanceProcAddr;
    return GPU_OK;
}

static gpu_status list_handles(VkInstance instance, uint32_t *count, VkPhysicalDevice *handles)
{
    VK_TRY(vkEnumeratePhysicalDevices(instance, count, handles));
    return GPU_OK;
}

gpu_status vk_probe(gpu_device_info devices[MAX_BACKEND_DEVICES], size_t *count)
{
    PFN_vkGetInstanceProcAddr get_function;
    GPU_TRY(vk_open_loader(&get_function));
    if (volkGetInstanceVersion() < VK_API_VERSION_1_2)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "the Vulkan loader is older than 1.2");
    bool lists_portable;
    GPU_TRY(ask_loader_for(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME, &lists_portable));

    static VkInstance instance;
    VkPhysicalDevice handles[MAX_BACKEND_DEVICES];
    uint32_t listed = MAX_BACKEND_DEVICES;
    if ((!instance && create_instance(lists_portable, &instance) != GPU_OK) ||
        list_handles(instance, &listed, handles) != GPU_OK)
        return GPU_ERR_UNAVAILABLE;
    gpu_status status = gpu_fail(GPU_ERR_UNAVAILABLE, "the Vulkan drivers found no device");
    for (uint32_t i = 0; i < listed; i++) {
        status = vk_examine(get_function, instance, handles[i], &adapters[*count]);
        /* Going on would drop this device for good, and renumber the rest. */
        if (status == GPU_ERR_NO_MEMORY)
            return status;
        if (status != GPU_OK) {
            log_line(GPU_LOG_WARNING, "%s", gpu_last_error());
            continue;
        }
        vk_describe(&adapters[*count], &devices[*count]);
        ++*count;
    }
    return *count ? GPU_OK : status;
}
