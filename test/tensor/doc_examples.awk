# Turns each C++ example of a Markdown page into a test, and each assert into an expectation.
/^```cpp$/ { inside = 1; body = body "TEST_F(TensorDocs, Line" NR ") {\n#line " NR + 1 " \"" FILENAME "\"\n"; next }
/^```$/ && inside { inside = 0; body = body "}\n" }
inside && /^(#include|using namespace)/ { head = head $0 "\n"; $0 = "" }
inside { sub(/assert\(/, "EXPECT_TRUE("); body = body $0 "\n" }
END { printf "#include \"tensor/doc_examples.h\"\n%s%s", head, body }
