---
HeapProfileRecords:
  - GUID:            main
    AllocSites:
      - Callstack:
          - { Function: main, LineOffset: 1, Column: 10, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      2
          TotalSize:       4096
          TotalLifetime:   400000
          TotalLifetimeAccessDensity: 9
      - Callstack:
          - { Function: main, LineOffset: 2, Column: 10, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      2
          TotalSize:       64
          TotalLifetime:   399999
          TotalLifetimeAccessDensity: 9
      - Callstack:
          - { Function: main, LineOffset: 3, Column: 10, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      1
          TotalSize:       8
          TotalLifetime:   1
          TotalLifetimeAccessDensity: 100100
    CallSites:
      - Frames:
          - { Function: main, LineOffset: 4, Column: 3, IsInlineFrame: false }
        CalleeGuids:     [ zeta, alpha, beta, gamma, delta ]
DataAccessProfiles:
  SampledRecords:
    - Symbol:          table.llvm.12
      AccessCount:     100
      Locations:
        - FileName:        table.h
          Line:            12
        - FileName:        'src/a b.cpp'
          Line:            34
    - Hash:            101010
      AccessCount:     200
  KnownColdSymbols:
    - unused
    - archive
  KnownColdStrHashes: [ 999, 5 ]
...
