#include "core/sweep/fingerprint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/config/values.h"

/* SplitMix64's finalizer: each bit of the input reaches every bit of the output. */
uint64_t fingerprint_join(uint64_t hash, uint64_t next) {
    uint64_t mixed = (hash + 0x9e3779b97f4a7c15) * 0xd1342543de82ef95 ^ next;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint64_t fingerprint_number(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Eight bytes at a time, low byte first, whatever the machine's own order. */
static uint64_t join_bytes(uint64_t hash, const void *bytes, size_t length) {
    for (size_t start = 0; start < length; start += 8) {
        uint64_t word = 0;
        for (size_t i = start; i < length && i < start + 8; i++)
            word |= (uint64_t)((const unsigned char *)bytes)[i] << 8 * (i - start);
        hash = fingerprint_join(hash, word);
    }
    return fingerprint_join(hash, length);
}

/* Quotes count only around what would otherwise be a number or a flag. */
static bool quotes_matter(const doc_node *node) {
    doc_node bare = *node;
    bare.quoted = false;
    return node->quoted && (doc_is_number(&bare, NULL) || !strcasecmp(node->text, "true") ||
                            !strcasecmp(node->text, "false"));
}

static uint64_t hash_node(const doc_node *node, bool keys_are_ordered) {
    if (node->kind == DOC_NULL)
        return 0;
    if (node->kind == DOC_SCALAR)
        return join_bytes(quotes_matter(node) ? 4 : 1, node->text, strlen(node->text));
    uint64_t hash = node->kind == DOC_LIST ? 2 : 3;
    for (size_t i = 0; i < node->count; i++) {
        const doc_node *key = node->items[i].key;
        bool holds_ordered_keys = key && (!strcmp(key->text, "features") || !strcmp(key->text, "space"));
        uint64_t item = hash_node(node->items[i].value, holds_ordered_keys);
        if (key)
            item = join_bytes(item, key->text, strlen(key->text));
        hash = key && !keys_are_ordered ? hash + item : fingerprint_join(hash, item);
    }
    return fingerprint_join(hash, node->count);
}

uint64_t fingerprint_document(const doc_node *root) {
    return hash_node(root, false);
}

bool fingerprint_file(uint64_t *hash, const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return false;
    if (!S_ISREG(about.st_mode)) {
        errno = S_ISDIR(about.st_mode) ? EISDIR : ESPIPE;
        return false;
    }
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    char block[16384];
    *hash = 0;
    for (size_t length; (length = fread(block, 1, sizeof block, stream));)
        *hash = join_bytes(*hash, block, length);
    bool whole = !ferror(stream);
    fclose(stream);
    return whole;
}

fingerprint_name fingerprint_format(uint64_t hash) {
    fingerprint_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, hash);
    return name;
}
