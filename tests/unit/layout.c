/* Which folder of src/ may include which. */
#include "support/scratch.h"

/* Beside these, each may include itself and base/; cli/ may include anything. */
static const struct {
    const char *folder, *may_include;
} layout[] = {
    {"region", "store wire"},
    {"api", "job template pipeline store storage"},
    {"scheduler", "job pipeline row store storage wire"},
    {"worker", "pipeline row storage wire"},
    {"template", "storage"},
    {"pipeline", "row"},
    {"store", "job"},
};

static bool may_include(const char *folder, const char *other)
{
    const char *allowed = "";
    for (size_t i = 0; i < COUNT_OF(layout); i++) {
        if (strcmp(layout[i].folder, folder) == 0)
            allowed = layout[i].may_include;
    }
    return strcmp(folder, "cli") == 0 ||
           strstr(scratch_printf(" base %s %s ", folder, allowed), scratch_printf(" %s ", other));
}

Test(layout, a_folder_includes_only_the_folders_beneath_it)
{
    /* Each line reads: FOLDER/FILE:#include "OTHER/HEADER" */
    char *lines = scratch_printf(
        "%s",
        SHELL("cd src && grep -r --include='*.[ch]' --include='*.cpp' '^#include \"' *").output);
    int checked = 0;
    for (char *line; *(line = strsep(&lines, "\n")); checked++) {
        const char *header = strchr(line, '"') + 1;
        cr_expect(may_include(scratch_printf("%.*s", (int)strcspn(line, "/"), line),
                              scratch_printf("%.*s", (int)strcspn(header, "/"), header)),
                  "src/%s", line);
    }
    cr_assert_gt(checked, 100);
}
