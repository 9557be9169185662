/* What the suites' main files share. Each suite has its own test_case. */
#ifndef TANDEM_TESTS_GROUPS_H
#define TANDEM_TESTS_GROUPS_H

/* CTest takes this status for a skip. */
#define EXIT_SKIPPED 77

#define DECLARE_GROUP(name) extern const test_case name##_tests[];
#define LIST_GROUP(name) {#name, name##_tests},

/* Defines `groups`, from a macro that calls its argument with each group's name. */
#define DEFINE_GROUPS(EACH)                                                                        \
    EACH(DECLARE_GROUP)                                                                            \
    static const struct {                                                                          \
        const char *name;                                                                          \
        const test_case *tests;                                                                    \
    } groups[] = {EACH(LIST_GROUP)}

#endif
