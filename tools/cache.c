/* `tandem cache`. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int run_cache(int argc, char **argv)
{
    char **action = parse_arguments(
        argc, argv,
        &(cli_syntax){"tandem cache [info | clear]",
                      "Shows or empties the cache of compiled kernels and plans. It lives in\n"
                      "$TANDEM_CACHE_DIR, else under $XDG_CACHE_HOME, and only ever saves time.",
                      NULL, 0, 1});
    if (*action && strcmp(*action, "clear") == 0)
        must(gpu_cache_clear());
    else if (*action && strcmp(*action, "info") != 0)
        fail_usage("\"%s\" is not info or clear", *action);
    gpu_cache_info info = GPU_CACHE_INFO();
    must(gpu_cache_get_info(&info));
    if (!info.directory[0])
        printf("There is no cache: set TANDEM_CACHE_DIR, XDG_CACHE_HOME or HOME.\n");
    else
        printf("%s: %" PRIu64 " entries, %.1f MiB\n", info.directory, info.entries,
               (double)info.bytes / MIB);
    return 0;
}
