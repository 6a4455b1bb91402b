/* What a file may ask of the parsers. Each is well above what real checkpoints need. */
#pragma once

#include "sys/base.h"

/* No file is this long, so such an offset is damage, and no sign that the file was cut. */
#define LIMIT_FILE_BYTES ((uint64_t)1 << 50)
/* A safetensors header, a JSON file or the strings of one GGUF file. */
#define LIMIT_HEADER_BYTES (100 * MIB)
#define LIMIT_YAML_BYTES (64 * KIB)
#define LIMIT_NPY_HEADER_BYTES (1 * MIB)
/* Each doubling costs a read of every file that has no other format. */
#define LIMIT_HDF5_USER_BLOCK_BYTES (1 * MIB)
/* Tensors of a file that are listed, and storages of a file that are checked. */
#define LIMIT_TENSORS ((size_t)1 << 17)
/* Of a zip or a tar. */
#define LIMIT_ZIP_MEMBERS ((uint64_t)1 << 20)
/* Of a zip's members, so many are listed by their own formats, and so much is inflated for that. */
#define LIMIT_LISTED_MEMBERS 256
#define LIMIT_INFLATED_MEMBERS_BYTES (32 * MIB)
/* Nesting of HDF5 groups, and the nodes, messages and entries that are read in one file. */
#define LIMIT_HDF5_DEPTH 64
#define LIMIT_HDF5_STEPS ((uint64_t)1 << 23)
/* Past these, a tensor is listed without its values: its tiles, what must be decoded at once to
 * read it, and the memory for the maps of all the tensors of a file. */
#define LIMIT_TILES ((size_t)1 << 20)
#define LIMIT_DECODED_BYTES (128 * MIB)
#define LIMIT_ALL_MAPS_BYTES (40 * MIB)
/* Scalars past this count are left out; the file is still listed. */
#define LIMIT_SCALARS ((size_t)1 << 16)
#define LIMIT_NAME_BYTES 1024
#define LIMIT_ALL_NAMES_BYTES (16 * MIB)
/* Nesting of JSON and msgpack, and of the objects in a pickle. */
#define LIMIT_DEPTH 200
/* Opcodes that a check walks in one file. */
#define LIMIT_PICKLE_OPCODES ((uint64_t)1 << 26)
/* Objects, references between them, stack slots and memo slots of a pickle that is listed. Also
 * the values of a msgpack file that is. */
#define LIMIT_PICKLE_OBJECTS ((size_t)1 << 21)
/* A pickle's arguments that end with a newline. */
#define LIMIT_PICKLE_LINE_BYTES (256 * MIB)
/* Values of msgpack or UBJSON, and fields of ONNX, that a check walks in one file. */
#define LIMIT_VALUES ((uint64_t)1 << 26)
/* Its check recurses on the host's stack. */
#define LIMIT_UBJSON_DEPTH 32
/* A compressed file's content may be this much, and this many times the file. Deflate can reach
 * 1,032 times. */
#define LIMIT_CONTENT_BYTES (256 * MIB)
#define LIMIT_CONTENT_RATIO 1100
/* The memory of a decoder, and how often it starts over for one file. */
#define LIMIT_DECODER_BYTES (128 * MIB)
#define LIMIT_DECODING_PASSES 4
