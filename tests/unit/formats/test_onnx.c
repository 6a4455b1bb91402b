#include "tests/unit/formats/files.h"

Test(onnx, is_refused_once_its_graph_has_begun)
{
    AUTO_BUF struct buf file = real_file("graph.onnx");
    expect_cuts_refused(&file, "onnx", 14, file.length - 1);
}

Test(onnx, is_not_seen_in_other_protobuf_messages)
{
    cr_expect_null(CHECK_OF("\x08\1\x12\x7f a saved model that is cut").format);
    cr_expect_null(CHECK_OF("\x08\1\x3a\x7f some text that is cut").format);
}
