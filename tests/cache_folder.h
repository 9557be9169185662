/* A disk cache of a test's own. */
#ifndef TANDEM_TESTS_CACHE_FOLDER_H
#define TANDEM_TESTS_CACHE_FOLDER_H

#include "harness.h"

/* Points $TANDEM_CACHE_DIR at a new folder, which is removed with its files after the test. */
const char *use_empty_cache(void);

/* Lasts until the test ends. */
const char *path_in(const char *folder, const char *name);

/* Cuts every file of the folder to half its size. */
void halve_files(const char *folder);

#endif
