sexpgpu_add_test(ir
  SOURCES canonical_test.cpp differentiate_test.cpp finite_difference_test.cpp print_test.cpp
          shape_rules_test.cpp simplify_test.cpp
  USES sexpgpu-test-graphs)
