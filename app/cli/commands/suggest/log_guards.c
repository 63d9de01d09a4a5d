/* Keeping a log's rows whole. */
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/cli/commands/suggest/trials.h"

enum { BLOCK_BYTES = 512 };

/* The lock is on the folder, since the log may not exist yet. Where there are no locks, the work goes on
 * without one. */
int trial_log_take_turn(const char *path) {
    char *copy = cli_format("%s", path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    if (folder >= 0)
        flock(folder, LOCK_EX);
    return folder;
}

/* In UTF-16 a line break takes two bytes. A gzip file has a check of its own. */
static bool ends_within_line(int file, off_t size) {
    char first[2], last[2];
    return pread(file, first, 2, 0) == 2 && pread(file, last, 2, size - 2) == 2 &&
           memcmp(first, "\x1f\x8b", 2) != 0 && !strchr("\r\n", last[1] ? last[1] : last[0]);
}

/* Editors often leave out the last line break, but a size limit or a full disk cuts at the end of a block. */
void trial_log_check_end(const cli *call, const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size % BLOCK_BYTES != 0)
        return;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (ends_within_line(file, facts.st_size))
        cli_note(
            call,
            "warning: %s: its last row may have been cut short by a size limit or a full disk, since the "
            "file ends at byte %lld with no line break; delete that row, or end its line if it is whole",
            path, (long long)facts.st_size);
    close(file);
}
