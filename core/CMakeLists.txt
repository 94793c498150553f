flowsieve_library(flowsieve_core
  SOURCES features/features.cpp packet/encapsulation.cpp packet/merged.cpp packet/parser.cpp
          flow/opening.cpp flow/pages.cpp flow/table.cpp flow/verdict.cpp flow/verdict_memory.cpp
          flow/window.cpp pipeline/pipeline.cpp policy/dscp.cpp policy/exemptions.cpp
  PUBLIC Boost::headers PkgConfig::xxhash)
