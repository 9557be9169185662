/* `tandem replay`. */
#include "cli.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define REFERENCE "cpu"

/* NULL stands for the reference. Where it was not asked for, a warning says why it is used. */
static gpu_device *open_device(const char *selector)
{
    const char *named = selector ? selector : getenv("TANDEM_DEVICE");
    if (named && strcasecmp(named, REFERENCE) == 0)
        return NULL;
    gpu_device *device;
    gpu_status status = gpu_device_open(selector, &device);
    if (status == GPU_ERR_UNAVAILABLE && !(named && *named))
        fprintf(stderr, "tandem: warning: replaying on the C reference: %s\n", gpu_last_error());
    else if (status != GPU_OK)
        fail("%s; --device " REFERENCE " takes the C reference", gpu_last_error());
    return device;
}

static void print_digest(const char *label, const uint8_t digest[GPU_DIGEST_BYTES])
{
    printf("%-14s", label);
    for (int i = 0; i < GPU_DIGEST_BYTES; i++)
        printf("%02x", digest[i]);
    printf("\n");
}

static void print_evidence(const gpu_evidence *evidence, bool with_stages)
{
    gpu_evidence_info info = GPU_EVIDENCE_INFO();
    must(gpu_evidence_get_info(evidence, &info));
    size_t admitted = 0;
    for (size_t i = 0; i < info.count; i++)
        admitted += info.verdicts[i].rule != 0;
    printf("%" PRId64 " entities by %" PRId64 " windows: %zu candidates, %zu admitted\n",
           info.contract->entities, info.contract->windows, info.count, admitted);
    for (int stage = 1; with_stages && stage <= GPU_EVIDENCE_STAGES; stage++) {
        char label[32];
        snprintf(label, sizeof label, "D%d %s", stage, gpu_evidence_stage_name(stage));
        print_digest(label, info.stage_digests[stage - 1]);
    }
    print_digest("H8", info.digest);
}

int run_replay(int argc, char **argv)
{
    const char *selector = NULL, *with_stages = NULL;
    const cli_option options[] = {
        {"device", "SELECTOR", "such as vulkan or cuda:1; " REFERENCE " for the C reference",
         &selector},
        {"digests", NULL, "also print each stage's digest", &with_stages},
        {0},
    };
    const char *path = *parse_arguments(
        argc, argv,
        &(cli_syntax){
            "tandem replay FILE [OPTIONS]",
            "Runs a case of the evidence pipeline again, and compares all that it stores.\n"
            "It fails, naming the first stage that differs, unless every byte is the same.",
            options, 1, 1});
    /* The file comes first, as a device is slow to open. */
    gpu_case *stored;
    if (gpu_case_open(path, &stored) != GPU_OK)
        fail("%s", gpu_last_error());
    gpu_device *device = open_device(selector);
    char place[512] = "the C reference";
    if (device)
        snprintf(place, sizeof place, "%s (%s)", info_of(device).selector, info_of(device).name);

    gpu_evidence *evidence;
    if (gpu_case_replay(device ? gpu_device_stream(device) : NULL, stored, &evidence, NULL) !=
        GPU_OK)
        fail("%s on %s: %s", path, place, gpu_last_error());
    printf("%s: every stage matches on %s\n", path, place);
    print_evidence(evidence, with_stages != NULL);
    gpu_evidence_destroy(evidence);
    gpu_case_close(stored);
    gpu_device_close(device);
    return 0;
}
