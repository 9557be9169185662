// Uses the program's own glslang, and its own volk or Vulkan loader, before and after main().
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>

#ifdef OWN_VOLK
#include <volk.h>
#else
#include <vulkan/vulkan.h>
#endif

#include <cstdlib>

static void use_own_copies()
{
#ifdef OWN_VOLK
    if (volkInitialize() != VK_SUCCESS)
        std::abort();
#endif
    uint32_t version = 0;
    const char *source = "#version 450\nvoid main() {}";
    glslang::InitializeProcess();
    {
        glslang::TShader shader(EShLangCompute);
        shader.setStrings(&source, 1);
        if (vkEnumerateInstanceVersion(&version) != VK_SUCCESS || version == 0 ||
            !shader.parse(GetDefaultResources(), 450, false, EShMsgDefault))
            std::abort();
    }
    glslang::FinalizeProcess();
}

// It is linked last, so that glslang's own statics are ready.
static const struct around_main {
    around_main() noexcept
    {
        use_own_copies();
    }
    ~around_main()
    {
        use_own_copies();
    }
} around;
