/* A remote's manifest. Each input line is given its checksum, or none would reach the parser. */
#include "remote/manifest.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *input = strndup((const char *)data, size);
    AUTO_BUF struct buf text = {0}, again = {0};
    AUTO_MANIFEST struct manifest manifest = {0}, copy = {0};
    struct manifest_name name;
    for (char *rest = input, *line; (line = strsep(&rest, "\n"));) {
        assert(!manifest_name_parse(line, &name) || str_equal(manifest_path(&name).text, line));
        buf_printf(&text, "%016llx %s\n", (unsigned long long)hash64(line, strlen(line)), line);
    }
    if (manifest_decode(&text, &manifest) < 0)
        return 0;
    VEC_EACH (pack, &manifest.packs)
        assert(!strchr(pack->name, '/') && pack->name[0] != '.' &&
               manifest_pack(&manifest, pack->name));
    int result = manifest_encode(&manifest, &again);
    result = result ? result : manifest_decode(&again, &copy);
    assert(result == 0 && copy.packs.count == manifest.packs.count);
    return 0;
}
