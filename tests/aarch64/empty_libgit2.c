/* Takes the place of libgit2, which Criterion needs only to draw differences, and whose dozen
 * libraries take longer to load under qemu than most tests take to run. */
#define RETURNS(name, result)                              \
    __attribute__((visibility("default"))) int name(void); \
    int name(void)                                         \
    {                                                      \
        return result;                                     \
    }

RETURNS(git_libgit2_init, 1)
RETURNS(git_libgit2_shutdown, 0)
RETURNS(git_diff_buffers, -1)
