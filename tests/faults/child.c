#include "child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROLE_VARIABLE "TANDEM_TEST_ROLE"

pid_t start_child(const char *test, int role)
{
    char number[16];
    snprintf(number, sizeof number, "%d", role);
    char *arguments[] = {"tandem-fault-tests", "--device",   device_info.selector,
                         "--filter",           (char *)test, NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    setenv(ROLE_VARIABLE, number, true);
    int failure = posix_spawn(&child, "/proc/self/exe", &quiet, NULL, arguments, environ);
    unsetenv(ROLE_VARIABLE);
    posix_spawn_file_actions_destroy(&quiet);
    CHECK(!failure, "no process could be started: %s", strerror(failure));
    return child;
}

int child_role(void)
{
    const char *role = getenv(ROLE_VARIABLE);
    return role ? (int)strtol(role, NULL, 10) : -1;
}

int finish_child(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status))
        return WTERMSIG(status);
    CHECK(WEXITSTATUS(status) == 0, "a child exited with %d", WEXITSTATUS(status));
    return 0;
}
