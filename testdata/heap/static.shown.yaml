---
# MemProfSummary:
#   Total contexts: 3
#   Total cold contexts: 1
#   Total hot contexts: 0
#   Maximum cold context total size: 4096
#   Maximum warm context total size: 64
#   Maximum hot context total size: 0
#   Num hot symbols and string literals: 2
#   Num known cold symbols: 2
#   Num known cold string literals: 2
---
HeapProfileRecords:
  - GUID:            0xdb956436e78dd5fa
    AllocSites:
      - Callstack:
          - { Function: 0xdb956436e78dd5fa, LineOffset: 1, Column: 10, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      2
          TotalSize:       4096
          TotalLifetime:   400000
          TotalLifetimeAccessDensity: 9
      - Callstack:
          - { Function: 0xdb956436e78dd5fa, LineOffset: 2, Column: 10, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      2
          TotalSize:       64
          TotalLifetime:   399999
          TotalLifetimeAccessDensity: 9
      - Callstack:
          - { Function: 0xdb956436e78dd5fa, LineOffset: 3, Column: 10, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      1
          TotalSize:       8
          TotalLifetime:   1
          TotalLifetimeAccessDensity: 100100
    CallSites:
      - Frames:
          - { Function: 0xdb956436e78dd5fa, LineOffset: 4, Column: 3, IsInlineFrame: false }
        CalleeGuids:     [ 0x593bdc3cb72660e2, 0xbf5f3091a343172c, 0xb29e921bb0ca7b98, 
                           0xb8b72c24d748b005, 0x18999a6af8abbc63 ]
DataAccessProfiles:
  SampledRecords:
    - Hash:            101010
      AccessCount:     200
    - Symbol:          table
      AccessCount:     100
      Locations:
        - FileName:        table.h
          Line:            12
        - FileName:        'src/a b.cpp'
          Line:            34
  KnownColdSymbols:
    - archive
    - unused
  KnownColdStrHashes: [ 5, 999 ]
...
