/* Reading objects in ranges, which grow while the caller reads straight on. */
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <inttypes.h>
#include <sodium.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "storage/s3/s3.h"

enum { AHEAD_BYTES_MIN = 64 * KIB, AHEAD_BYTES_MAX = 4 * MIB };

struct remote_object {
    struct object_reader base;
    const struct settings *settings;
    char *key, *etag, *content_type;
    unsigned char md5[MD5_BYTES];
    bool knows_md5;
    struct buffer window;
    int64_t window_start;
    int copy; /* -1 until it is asked for */
};

static int get_range(const struct s3_place *place, int64_t offset, void *into, size_t length,
                     struct arena *arena, struct s3_reply *reply, struct error *err)
{
    const char *range = arena_printf(arena, "Range: bytes=%" PRId64 "-%" PRId64, offset,
                                     offset + (int64_t)length - 1);
    return s3_send(
        place, &(struct s3_request){"read", "GET", .header = range, .into = into, .room = length},
        arena, reply, err);
}

static int fetch(const struct remote_object *object, int64_t offset, void *into, size_t length,
                 struct error *err)
{
    struct arena arena = {0};
    struct s3_reply reply;
    const char *url = object->base.info.url;
    int rc = get_range(&(struct s3_place){object->settings, object->key, url}, offset, into, length,
                       &arena, &reply, err);
    if (rc == 0 ? strcmp(reply.etag, object->etag) != 0 : reply.status == 416)
        rc = error_set(err, RPC_ABORTED, "%s changed while it was being read", url);
    else if (rc == 0 && reply.length != length)
        rc = error_set(err, RPC_UNAVAILABLE, "could not read %s: %zu of %zu bytes came", url,
                       reply.length, length);
    arena_free(&arena);
    return rc;
}

static int move_window(struct remote_object *object, int64_t offset, size_t wanted,
                       struct error *err)
{
    struct buffer *window = &object->window;
    bool follows = offset == object->window_start + (int64_t)window->length;
    size_t length = MAX(wanted, follows ? MIN(4 * window->length, AHEAD_BYTES_MAX) : 0);
    length = MIN(MAX(length, AHEAD_BYTES_MIN), (size_t)(object->base.info.size - offset));
    object->window_start = offset;
    window->length = 0;
    if (fetch(object, offset, buffer_reserve(window, length), length, err) < 0)
        return -1;
    window->length = length;
    return 0;
}

static size_t take_from_window(const struct remote_object *object, int64_t offset, char *into,
                               size_t length)
{
    int64_t skipped = offset - object->window_start;
    if (skipped < 0 || skipped >= (int64_t)object->window.length)
        return 0;
    length = MIN(length, object->window.length - (size_t)skipped);
    memcpy(into, object->window.data + skipped, length);
    return length;
}

static ssize_t read_at(struct object_reader *reader, int64_t offset, void *into, size_t length,
                       struct error *err)
{
    struct remote_object *object = (struct remote_object *)reader;
    length = MIN(length, (size_t)MAX(reader->info.size - offset, 0));
    size_t held = take_from_window(object, offset, into, length), missing = length - held;
    char *rest = (char *)into + held;
    offset += (int64_t)held;
    if (reader->jumps)
        buffer_free(&object->window);
    if (!missing)
        return (ssize_t)length;
    if (reader->jumps || missing >= AHEAD_BYTES_MAX)
        return fetch(object, offset, rest, missing, err) < 0 ? -1 : (ssize_t)length;
    if (move_window(object, offset, missing, err) < 0)
        return -1;
    return (ssize_t)(held + take_from_window(object, offset, rest, missing));
}

static int blame_disk(const struct object_reader *reader, struct error *err)
{
    return error_from_errno(err, "could not copy %s to a temp file", reader->info.url);
}

static int descriptor(struct object_reader *reader, struct error *err)
{
    struct remote_object *object = (struct remote_object *)reader;
    static const char *const folders[] = {"/var/tmp", "/tmp"}; /* the second may be memory */
    for (size_t i = 0; object->copy < 0 && i < COUNT_OF(folders); i++)
        object->copy = open(folders[i], O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return object->copy < 0 || ftruncate(object->copy, reader->info.size) < 0
               ? blame_disk(reader, err)
               : object->copy;
}

static int load(struct object_reader *reader, int64_t start, int64_t end, struct error *err)
{
    int copy = descriptor(reader, err), rc = MIN(copy, 0);
    char *piece = must_realloc(NULL, AHEAD_BYTES_MAX);
    for (end = MIN(end, reader->info.size); rc == 0 && start < end; start += AHEAD_BYTES_MAX) {
        size_t length = (size_t)MIN(end - start, AHEAD_BYTES_MAX);
        if (read_at(reader, start, piece, length, err) < 0)
            rc = -1;
        else if (lseek(copy, start, SEEK_SET) < 0 ||
                 file_write_all(copy, (struct str){piece, length}) < 0)
            rc = blame_disk(reader, err);
    }
    free(piece);
    return rc;
}

static bool recall_md5(const struct object_reader *reader, unsigned char digest[MD5_BYTES])
{
    const struct remote_object *object = (const struct remote_object *)reader;
    memcpy(digest, object->md5, MD5_BYTES);
    return object->knows_md5;
}

static int add_to_hash(void *hash, struct str piece, struct error *err)
{
    (void)err;
    gnutls_hash(hash, piece.data, piece.length);
    return 0;
}

static int md5(struct object_reader *reader, unsigned char digest[MD5_BYTES], struct error *err)
{
    gnutls_hash_hd_t hash;
    if (recall_md5(reader, digest))
        return 0;
    if (s3_begin_md5(&hash, err) < 0)
        return -1;
    int rc = object_pour(reader, 0, add_to_hash, hash, err);
    gnutls_hash_deinit(hash, digest);
    return rc;
}

static void release(struct object_reader *reader)
{
    struct remote_object *object = (struct remote_object *)reader;
    free(object->key);
    free(object->etag);
    free(object->content_type);
    buffer_free(&object->window);
    file_close(object->copy);
}

static const struct reader_ops ops = {read_at, descriptor, md5, recall_md5, release, load, NULL};

static int head(const struct s3_place *place, struct arena *arena, struct s3_reply *reply,
                struct error *err)
{
    return s3_send(place, &(struct s3_request){"read", .method = "HEAD"}, arena, reply, err);
}

/* SeaweedFS answers for a folder as if it were an empty object. */
static int check_found(const struct s3_place *place, int rc, const struct s3_reply *reply,
                       struct error *err)
{
    if (rc < 0 ? err->code == RPC_NOT_FOUND
               : !reply->object_size && ends_with(reply->content_type, "directory"))
        return error_set(err, RPC_NOT_FOUND, "could not read %s: there is no such object",
                         place->url);
    return rc;
}

int s3_stat(const struct s3_place *place, struct arena *arena, struct object_info *info,
            struct error *err)
{
    struct s3_reply reply;
    if (check_found(place, head(place, arena, &reply, err), &reply, err) < 0)
        return -1;
    *info = s3_describe(place->url, reply.object_size, reply.modified_s, reply.etag);
    return 0;
}

/* The first range comes with the description, so a small object takes one request. */
struct object_reader *s3_open_at(const struct s3_place *place, struct error *err)
{
    struct arena arena = {0};
    struct buffer window = {0};
    struct s3_reply reply;
    struct remote_object *object = NULL;
    int rc = get_range(place, 0, buffer_reserve(&window, AHEAD_BYTES_MIN), AHEAD_BYTES_MIN, &arena,
                       &reply, err);
    if (rc < 0 && reply.status == 416) /* it is empty */
        rc = head(place, &arena, &reply, err);
    if (check_found(place, rc, &reply, err) == 0) {
        window.length = reply.length;
        object = must_calloc(1, sizeof *object);
        *object = (struct remote_object){
            {&ops,
             s3_describe(must_strdup(place->url), reply.object_size, reply.modified_s, reply.etag),
             .is_remote = true},
            place->settings,
            must_strdup(place->key),
            must_strdup(reply.etag),
            must_strdup(reply.content_type),
            .window = window,
            .copy = -1};
        object->knows_md5 = strlen(reply.md5) == 2 * sizeof object->md5 &&
                            sodium_hex2bin(object->md5, MD5_BYTES, reply.md5, strlen(reply.md5),
                                           NULL, NULL, NULL) == 0;
    } else {
        buffer_free(&window);
    }
    arena_free(&arena);
    return (struct object_reader *)object;
}

struct object_reader *s3_open(const struct storage *storage, const char *url, struct error *err)
{
    struct arena arena = {0};
    struct s3_place place;
    struct object_reader *reader =
        s3_locate_object(storage, url, &arena, &place, err) < 0 ? NULL : s3_open_at(&place, err);
    arena_free(&arena);
    return reader;
}

const char *s3_reader_etag(const struct object_reader *reader)
{
    return ((const struct remote_object *)reader)->etag;
}

const char *s3_reader_content_type(const struct object_reader *reader)
{
    return ((const struct remote_object *)reader)->content_type;
}
