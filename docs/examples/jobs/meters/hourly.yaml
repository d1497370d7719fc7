input:
  uses: files.read_csv
  with: { file: readings.csv }
steps:
  - uses: dedupe
    with: { key: id }
  - uses: aggregate
    with:
      key: meter
      time: at
      window: { size_ms: 3600000 }
      results:
        - { field: readings, function: count }
        - { field: kwh, function: sum, of: kwh }
  - uses: files.write_csv
    with: { file: hourly.csv }
