#include "sets/layouts.h"

#include "sys/path.h"

static bool has_trait(const struct framework *row, enum trait trait, const struct member *member)
{
    return framework_gives_trait(row, trait, path_base(member->role)) &&
           (row->flat || member->sample->name.step_folder);
}

/* A marker that the set has saved, if there is one. */
static const struct member *marker_beside(const struct group *group, const struct framework *row,
                                          const struct member *sign)
{
    const struct member *marker = NULL;
    VEC_EACH (member, &group->members)
        if ((!marker || !member_is_saved(marker)) && has_trait(row, TRAIT_MARKER, *member) &&
            path_same_folder((*member)->role, sign->role))
            marker = *member;
    return marker;
}

/* Each folder with a sign needs its marker. Some programs save the same files without one, and
 * their past shows it. */
static struct layout by_signs(const struct group *group, const struct framework *row)
{
    struct layout found = {0};
    const struct member *judged = NULL;
    VEC_EACH (member, &group->members) {
        const struct member *sign = *member;
        if (!has_trait(row, TRAIT_SIGN, sign) ||
            !(sign->now || (sign->sets & group->earlier & -group->earlier)) ||
            (judged && path_same_folder(judged->role, sign->role)))
            continue;
        const struct member *marker = marker_beside(group, row, judged = sign);
        if (marker && member_is_saved(marker))
            found = (struct layout){row, marker, true, false};
        else if (!sign->sets || (marker && (marker->sets & sign->sets & -sign->sets)))
            return (struct layout){row, marker, false, false};
    }
    return found;
}

static bool holds_only_early_files(const struct group *group, const struct framework *row)
{
    bool any = false;
    VEC_EACH (member, &group->members) {
        if ((*member)->minor || !member_counts(*member))
            continue;
        if (!framework_gives_trait(row, TRAIT_EARLY,
                                   (*member)->role + (*member)->sample->name.experiment_folder +
                                       ((*member)->sample->name.experiment_folder > 0)))
            return false;
        any = true;
    }
    return any;
}

struct layout layout_of(const struct group *group)
{
    struct layout found = {0};
    EACH_FRAMEWORK (row) {
        struct layout layout = row->names[TRAIT_SIGN] ? by_signs(group, row) : (struct layout){0};
        if (layout.framework && !found.satisfied)
            found = layout;
    }
    EACH_FRAMEWORK (row)
        if (!found.framework && !group->earlier && holds_only_early_files(group, row))
            found = (struct layout){row, .guessed = true};
    return found;
}
