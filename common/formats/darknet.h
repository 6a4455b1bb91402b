/* Darknet's weights: a version, the count of images seen, and then floats whose number only the
 * network's description gives. They are recognised, and cannot be checked. */
#pragma once

#include "formats/parsing/parser.h"

const char *darknet_recognise(const struct file_head *head);
