#include "api/predecessor.h"

#include "api/job_json.h"
#include "pipeline/compatibility.h"

int predecessor_find(struct call *call, struct job_link *link, struct error *err)
{
    struct succession *succession = &link->succession;
    if (succession->kind == SUCCESSION_NONE)
        return 0;
    if (store_predecessor_find(call->db, call->path.project, call_location(call), link, call->arena,
                               err) < 0) {
        if (err->code != RPC_NOT_FOUND || !succession->optional)
            return -1;
        succession->kind = SUCCESSION_NONE;
        return 0;
    }
    if (link->spec.launcher)
        return error_set(err, RPC_INVALID_ARGUMENT,
                         "cannot update or replace job %s: it runs a program, and the service "
                         "holds none of its state; cancel it, or let it finish",
                         link->job_id);
    if (link->spec.type == JOB_TYPE_BATCH)
        return error_set(err, RPC_INVALID_ARGUMENT,
                         "cannot update or replace job %s: it is a batch job; cancel it, or let it "
                         "finish",
                         link->job_id);
    if (succession->name && strcmp(succession->name, link->spec.name) != 0)
        return error_set(err, RPC_INVALID_ARGUMENT,
                         "an update keeps the job's name, so name must be \"%s\", not \"%.100s\"",
                         link->spec.name, succession->name);
    return 0;
}

static int add_renames(json_t *object, struct arena *arena, struct renames *mapping)
{
    const char *from;
    json_t *to;
    json_object_foreach (object, from, to) {
        if (!json_is_string(to) && !json_is_null(to))
            return -1;
        *ARENA_APPEND(arena, mapping->items, mapping->count) =
            (struct rename){arena_strdup(arena, from),
                            json_is_null(to) ? "" : arena_strdup(arena, json_string_value(to))};
    }
    return 0;
}

/* The request's own field overrides the pipeline option, entry by entry. */
static int read_mapping(const struct launch *launch, const struct options *options,
                        struct renames *mapping, struct error *err)
{
    const struct option_value *option = options_get(options, OPTION_NAME_MAPPING);
    json_t *object = option ? json_loads(option->text, 0, NULL) : NULL;
    bool well_formed = json_is_object(object) && add_renames(object, options->arena, mapping) == 0;
    json_decref(object);
    if (option && !well_formed)
        return error_set(err, RPC_INVALID_ARGUMENT,
                         "%s must be the text of a JSON object, such as {\"Old\": \"New\"}",
                         option->origin);
    return add_renames(launch->name_mapping, options->arena, mapping);
}

static int match(const struct job_link *link, const struct pipeline *pipeline,
                 struct renames mapping, struct arena *arena, struct renames *heirs,
                 struct error *err)
{
    struct pipeline *old = pipeline_compile(str_of(link->spec.pipeline), arena, err);
    if (!old)
        return -1;
    if (!old->unbounded_step || !pipeline->unbounded_step)
        return error_set(err, RPC_FAILED_PRECONDITION,
                         "the %s pipeline has no unbounded source, and only such pipelines pass "
                         "state on",
                         old->unbounded_step ? "new" : "old");
    if (pipeline_match(old, pipeline, mapping, arena, heirs, err) < 0)
        return -1;
    pipeline_match_counts(old, pipeline, mapping, arena, heirs);
    return 0;
}

int predecessor_check(struct call *call, const struct launch *launch, const struct options *options,
                      const struct pipeline *pipeline, struct job_link *link, struct error *err)
{
    enum succession_kind kind = link->succession.kind;
    if (kind != SUCCESSION_UPDATE && kind != SUCCESSION_RESTORE)
        return 0;
    struct renames mapping = {0}, heirs = {0};
    if (read_mapping(launch, options, &mapping, err) < 0)
        return -1;
    if (match(link, pipeline, mapping, call->arena, &heirs, err) < 0)
        link->refusal = arena_printf(
            call->arena, "The job is not compatible with %s %s, which is left as it was: %s.",
            kind == SUCCESSION_UPDATE ? "job" : "snapshot",
            kind == SUCCESSION_UPDATE ? link->job_id : link->succession.id, err->message);
    json_t *names = json_object();
    for (size_t i = 0; i < heirs.count; i++)
        json_object_set_new(names, heirs.items[i].from, json_string(heirs.items[i].to));
    link->heirs = json_to_text(names, call->arena);
    return 0;
}
